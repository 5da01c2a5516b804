from .analysis.comparison import compare as compare
from .analysis.diagnostics import diagnose as diagnose
from .analysis.loading import load as load
from .analysis.scoring import score as score
from .files.errors import MismatchError as MismatchError
from .running.loop import RunStopped as RunStopped
from .running.runner import run as run
from .running.splits import manifest as manifest
