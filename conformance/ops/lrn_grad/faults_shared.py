"""LRN's faults are LRNGrad's too."""

from ..lrn.faults import *  # noqa: F403
from ..lrn.faults_arithmetic import *  # noqa: F403
from ..lrn.faults_interface import *  # noqa: F403
