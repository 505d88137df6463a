"""The benchmark command: ``python -m msops.bench --help``.

`suites`, `graph_suites` and `random_cases` list the `cases`; `graph_cases` gives inputs to the `graphs`, which are
written against `operators`. `measure` hands each case to one `process` per library, where `worker` builds the `inputs`,
calls the library through its adapter in `libraries`, checks it against `reference` and takes its `timing` or `costs`.
`results` turns times into ratios, and `report` and `chart` show them.
"""
