"""Requests as the bodies of batches."""

from collections.abc import Iterator, Mapping

from kerneljudge.json_size import count_values
from kerneljudge.request import GradeRequest
from kerneljudge.wire import (
    MAX_BATCH_BODY_BYTES,
    MAX_BATCH_ITEMS,
    MAX_BODY_VALUES,
    BatchItem,
    BatchRequest,
    Submitter,
)

_ENVELOPE_BYTES = 1 << 16
_ENVELOPE_VALUES = 100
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
    bytes_used = values_used = 0
    for place, request in requests.items():
        size, values = _size_of(request, with_reference=request.reference not in sent)
        if (
            bytes_used + size > MAX_BATCH_BODY_BYTES - _ENVELOPE_BYTES
            or values_used + values > MAX_BODY_VALUES - _ENVELOPE_VALUES
            or len(chunk) == MAX_BATCH_ITEMS
        ):
            yield chunk
            chunk, sent, bytes_used, values_used = {}, set(), 0, 0
            size, values = _size_of(request, with_reference=True)
        chunk[place] = request
        sent.add(request.reference)
        bytes_used += size
        values_used += values
    if chunk:
        yield chunk


def _size_of(request: GradeRequest, *, with_reference: bool) -> tuple[int, int]:
    """At least the bytes and the JSON values that it adds to a batch."""
    left_out = set() if with_reference else {"reference"}
    item = BatchItem(**dict(request)).model_dump_json(exclude=left_out)
    return len(item.encode()) + _INDEX_BYTES, count_values(item) + 1
