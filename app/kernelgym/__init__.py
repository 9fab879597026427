"""KernelGYM's protocol, over the same queue, keys and limits as /v1."""

from app.kernelgym.routes import router

__all__ = ["router"]
