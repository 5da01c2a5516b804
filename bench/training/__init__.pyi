from .environment import Environment as Environment
from .environment import Step as Step
from .guard import Guard as Guard
from .gym import ZendoEnv as ZendoEnv
from .items import sample as sample
from .rewards import Episode as Episode
from .rewards import reward as reward
