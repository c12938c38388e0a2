from .data.genes import Gene as Gene
from .data.genes import GeneSet as GeneSet
from .errors import InputError as InputError
from .models.priors import Priors as Priors
from .models.substitution import SubstitutionModel as SubstitutionModel
