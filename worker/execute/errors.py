"""Why a run can end without a verdict on its submission."""

from common.retries import OutOfService


class DeviceUnhealthy(OutOfService):
    """torch's own product fails on this device, so no verdict from it can be trusted."""


class JudgeFault(RuntimeError):
    """The run failed for a reason of ours."""
