from .mlx.backend import MlxBackend as MlxBackend
from .protocol import Backend as Backend
from .protocol import Failure as Failure
from .protocol import Reply as Reply
from .protocol import Request as Request
from .protocol import ToolCall as ToolCall
from .server.backend import ServerBackend as ServerBackend
