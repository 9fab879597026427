"""How much a JSON text holds, found without building it: parsed, `{},` takes 25 times its length."""

_PIECE = 1 << 18


def count_values(text: str) -> int:
    """The values inside lists and objects, at any depth. An empty list or object counts as holding one."""
    count = start = in_string = 0
    while start < len(text):
        piece = text[start : start + _PIECE].replace("\\\\", "")
        start += _PIECE + piece.endswith("\\")
        parts = piece.replace('\\"', "").split('"')
        count += sum(map("".join(parts[in_string::2]).count, ",[{"))
        in_string = (in_string + len(parts) - 1) % 2
    return count
