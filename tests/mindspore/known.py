"""The kinds of call in which each operator is known to differ, so that one excuse does not hide another fault."""

KNOWN = {
    "floats": """
        BinaryCrossEntropy LogSoftmax Multinomial ResizeNearestNeighbor StridedSlice huber_loss scatter vector_norm
    """,
    "integers": """
        LeftShift ReduceAny SeLU StridedSlice TopK addbmm huber_loss l1_loss matrix_norm norm topk vecdot vector_norm
    """,
    "special": """
        Argmax Argmin BatchMatMul BinaryCrossEntropy DivNoNan FastGeLU FloorDiv FloorMod MatMul Maximum Minimum Mod
        NonZero Pad ReLU RealDiv ReduceAny ReduceMax ReduceMin ReduceProd ReduceSum ResizeNearestNeighbor SearchSorted
        Sign Softplus TopK Unique bucketize clamp clip_by_value dot hardtanh huber_loss l1_loss log2 logsumexp matmul
        mse_loss scatter tensor_dot tensor_split topk unique unique_consecutive
    """,
    "gradients": """
        Fill Gather IndexFill L2Normalize Mish ReduceProd ResizeNearestNeighbor ScatterMax ScatterMin ScatterNdUpdate
        ScatterUpdate SeLU StridedSlice TensorScatterMul Tile index_select
    """,
    "refuse": """
        BatchNorm BitwiseOr Conv2D IsClose Median Multinomial PadV3 ReduceMax ReduceMin ResizeBicubic ResizeBilinearV2
        ResizeNearestNeighbor ResizeNearestNeighborV2 ScatterNdDiv Select TensorScatterElements bucketize
        cross_entropy l1_loss matrix_norm nanmedian nll_loss norm scatter topk
    """,
}


def kind(about):
    """A job's kind: values of "floats" or "integers", "special" ones, "gradients", or a call that we "refuse"."""
    first, _, rest = about.partition(" ")
    if first == "spelling" or (first == "values" and rest.startswith("float")):
        return "floats"
    return {"values": "integers", "bad": "refuse", "refused": "refuse"}.get(first, first)


def is_known(name, about):
    return name in KNOWN.get(kind(about), "").split()
