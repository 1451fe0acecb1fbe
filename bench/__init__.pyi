from .api.audit import audit as audit
from .api.cache import cache as cache
from .api.compare import compare as compare
from .api.describe import describe as describe
from .api.explain import explain as explain
from .api.gate import gate as gate
from .api.leakage import leakage as leakage
from .api.list import list as list
from .api.package import package as package
from .api.predict import load_model as load_model
from .api.predict import predict as predict
from .api.run import run as run
from .api.score import score as score
from .api.study import study as study
from .core.errors import InputError as InputError
from .data.sources import load as load
from .data.sources.arrays import from_arrays as from_arrays
from .data.sources.epochs import from_epochs as from_epochs
from .data.windows import Windows as Windows
from .engine.conformance import check_decoder as check_decoder
from .models.base import Decoder as Decoder
from .models.base import Feature as Feature
from .models.base import Predictor as Predictor
from .protocols.folds import Fold as Fold
from .protocols.folds import Protocol as Protocol

__version__: str
