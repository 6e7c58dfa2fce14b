"""A dataset's workers: list them, ban them, and erase all that is stored of one."""
