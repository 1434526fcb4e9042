# Those tests change torch and Triton, so test_triton.py runs them in processes of their own.
collect_ignore = ["on_model"]
