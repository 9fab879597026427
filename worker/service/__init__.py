"""Queue workers: Celery wakes them, and they put jobs from the store through the pipeline."""
