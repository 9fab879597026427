"""Requests as the bodies of batches."""

from collections.abc import Iterator, Mapping

from kerneljudge.request import GradeRequest
from kerneljudge.wire import MAX_BATCH_BODY_BYTES, MAX_BATCH_ITEMS, BatchItem, BatchRequest, Submitter

_ENVELOPE_BYTES = 1 << 16
_INDEX_BYTES = 32


def batch_body(requests: Mapping[int, GradeRequest], submitter: Submitter) -> BatchRequest:
    """Holds each reference once."""
    references: dict[str, int] = {}
    items = []
    for request in requests.values():
        fields = dict(request)
        if (reference := fields.pop("reference")) is not None:
            fields["reference_index"] = references.setdefault(reference, len(references))
        items.append(BatchItem(**fields))
    return BatchRequest(items=items, references=list(references) or None, **dict(submitter))


def chunks(requests: Mapping[int, GradeRequest]) -> Iterator[dict[int, GradeRequest]]:
    """Parts that each fit one batch."""
    chunk: dict[int, GradeRequest] = {}
    sent: set[str | None] = set()
    used = _ENVELOPE_BYTES
    for place, request in requests.items():
        size = _bytes_of(request, with_reference=request.reference not in sent)
        if used + size > MAX_BATCH_BODY_BYTES or len(chunk) == MAX_BATCH_ITEMS:
            yield chunk
            chunk, sent, used, size = {}, set(), _ENVELOPE_BYTES, _bytes_of(request, with_reference=True)
        chunk[place] = request
        sent.add(request.reference)
        used += size
    if chunk:
        yield chunk


def _bytes_of(request: GradeRequest, *, with_reference: bool) -> int:
    left_out = set() if with_reference else {"reference"}
    return len(BatchItem(**dict(request)).model_dump_json(exclude=left_out).encode()) + _INDEX_BYTES
