"""A job over many pictures on this machine's cores."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

from facekp_app.folders.jobs import Job, Outcome
from facekp_app.folders.naming import Item
from facekp_app.settings import PipelineSettings

#: Enough that the other workers stay busy while one has a slow picture. Only results wait here.
_AHEAD_PER_WORKER = 32


def map_pictures(
    job: Job, items: Iterable[Item], settings: PipelineSettings
) -> Generator[Outcome, None, None]:
    """One outcome for each item, in order."""
    pipeline = settings.build_pipeline()
    pending: deque[Future[Outcome]] = deque()
    pool = ThreadPoolExecutor(pipeline.threads, thread_name_prefix="picture")
    try:
        for item in items:
            pending.append(pool.submit(job, pipeline, item))
            while pending and (
                pending[0].done() or len(pending) > _AHEAD_PER_WORKER * pipeline.threads
            ):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
