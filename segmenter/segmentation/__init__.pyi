from .options import SegmentOptions as SegmentOptions
