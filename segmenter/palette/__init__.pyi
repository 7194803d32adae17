from .options import QuantizeOptions as QuantizeOptions
from .palette_files import encode_palette as encode_palette
from .palette_files import read_palette as read_palette
from .quantizer import quantize as quantize
from .result import Quantized as Quantized
from .shrinking import Shrunk as Shrunk
from .shrinking import shrink as shrink
