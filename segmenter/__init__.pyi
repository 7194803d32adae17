from . import cluster as cluster
from . import codec as codec
from . import metrics as metrics
from .codec import compress as compress
from .codec import decompress as decompress
from .errors import SegmenterError as SegmenterError
from .image import Image as Image
from .image import read_image as read_image
from .image import write_image as write_image
from .palette import quantize as quantize
from .segmentation import cut_out as cut_out
from .segmentation import segment as segment

__version__: str
