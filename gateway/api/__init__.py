"""The ways in. Each module only translates to and from the pipeline; `app.py` lists them."""
