"""`python -m crowd_pipeline` is the `crowd-pipeline` command."""

from crowd_pipeline.cli import main

if __name__ == "__main__":
    main()
