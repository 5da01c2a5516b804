from .saving import resume as resume
from .saving import save as save
from .simulation import simulate as simulate
from .sources import from_model as from_model
from .sources import from_table as from_table
from .sources import from_zendo as from_zendo
