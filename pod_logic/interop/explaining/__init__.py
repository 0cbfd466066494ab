"""Says what an option does, in rules and in arrows on a map."""

from pod_logic.interop.explaining.explanation import Explanation as Explanation
from pod_logic.interop.explaining.explanation import explain as explain
