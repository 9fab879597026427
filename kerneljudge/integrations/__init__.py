"""The functions that trainers already call, answered by a kerneljudge server. None imports torch."""
