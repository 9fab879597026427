"""KernelGYM's requests and answers. Fields that are not named here are ignored."""

from typing import Any, Literal

from pydantic import BaseModel, Field

MAX_BATCH_TASKS = 100

TaskStatus = Literal["pending", "processing", "completed", "failed", "timeout", "cancelled"]


class Task(BaseModel):
    task_id: str = Field(min_length=1, max_length=100)
    reference_code: str = Field(min_length=1)
    kernel_code: str
    entry_point: str = Field("Model", pattern=r"^[A-Za-z_]\w{0,199}$")
    reference_backend: str | None = None
    force_refresh: bool = False

    @property
    def wants_compile(self) -> bool:
        return (self.reference_backend or "").lower() in ("torch_compile", "torch-compile", "compile")


class TaskBatch(BaseModel):
    batch_id: str = Field(max_length=100)
    tasks: list[Task] = Field(min_length=1, max_length=MAX_BATCH_TASKS)


class TaskState(BaseModel):
    task_id: str
    status: TaskStatus
    error_message: str | None = None
    error_code: str | None = None


class TaskResult(TaskState):
    """`compiled` and `correctness` are None where the kernel was not judged. Times are in ms."""

    compiled: bool | None = None
    correctness: bool | None = None
    decoy_kernel: bool = False
    reference_runtime: float | None = None
    kernel_runtime: float | None = None
    speedup: float = 0.0
    metadata: dict[str, Any] = {}


class BatchResult(BaseModel):
    batch_id: str
    total_tasks: int
    completed_tasks: int
    failed_tasks: int
    results: list[TaskResult]
    batch_status: TaskStatus = "completed"
