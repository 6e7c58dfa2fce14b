"""How each kind of answer is written in a table: a `KindReader` for each, named in `readers.py`."""
