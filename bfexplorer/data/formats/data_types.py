"""What the data types and model names in files say about the sites that they label."""

import re

from bfexplorer.models.alphabets import Alphabet

_DNA_MODELS = r"(JC|F81|K80|K2P|HKY|TN|(?-i:TrN)|K81|K3P|TPM|TIM|TVM|SYM|GTR)\d{0,2}(ef?|uf?)?"
_PROTEIN_MODELS = (
    r"(LG|LG4[MX]|WAG|JTT|(JTT-?)?DCMut|Dayhoff|(cp|rt|mt|stmt)REV|mt(MAM|ART|ZOA|Met|Ver|Inv)|VT|Blosum62|PMB"
    r"|HIV[BW]|FLU|FLAVI|DEN|Poisson|GTR20|C[1-6]0|EX[23]|EHO|N?Q\.\w+|PROT\w+)[FX]?"
)
_OTHER_MODELS = r"BIN\w*|MULTI\w*|MORPH\w*|MK|ORDERED|JC2|GTR2"
_SUFFIX = r"([+*{/].*)?"
_DNA = re.compile(rf"(?is)(DNA[XF]?|RNA|NT|nucleotide|CODON\d*|{_DNA_MODELS}){_SUFFIX}")
_PROTEIN = re.compile(rf"(?is)(AA|PROT|protein|amino ?acid|AUTO|{_PROTEIN_MODELS}){_SUFFIX}")
_OTHER = re.compile(rf"(?is)({_OTHER_MODELS}){_SUFFIX}")
_MODEL = re.compile(rf"(?is)({_DNA_MODELS}|{_PROTEIN_MODELS}|MFP|MK|JC2){_SUFFIX}")


def alphabet_of(label: str) -> Alphabet | None:
    """None for a label of other data, such as morphology, and for one that is not known."""
    if _PROTEIN.fullmatch(label):
        return Alphabet.PROTEIN
    return Alphabet.DNA if _DNA.fullmatch(label) and not _OTHER.fullmatch(label) else None


def is_data_type(label: str) -> bool:
    """Whether a label in a partition file says what kind of data its sites are."""
    return bool(alphabet_of(label) or _OTHER.fullmatch(label))


def is_model(label: str) -> bool:
    return bool(_MODEL.fullmatch(label))
