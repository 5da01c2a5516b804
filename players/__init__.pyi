from .protocol import Backend as Backend
from .protocol import Failure as Failure
from .protocol import Reply as Reply
from .protocol import Request as Request
