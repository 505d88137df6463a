"""The benchmark command: ``python -m msops.bench --help``.

`suites` and `random_cases` list the `cases`. `measure` hands each case to one `process` per library, where `worker`
builds the `inputs`, calls the library through its adapter in `libraries`, checks it against `reference` and times it.
`results` turns times into ratios, and `report` and `chart` show them.
"""
