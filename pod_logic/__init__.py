"""Describe object-oriented MDPs, solve small ones, and transfer options to larger ones."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from pod_logic.api.loading import check as check
    from pod_logic.api.loading import load as load
    from pod_logic.api.loading import loads as loads
    from pod_logic.api.solving import solve as solve
    from pod_logic.api.transferring import Comparison as Comparison
    from pod_logic.api.transferring import discover as discover
    from pod_logic.api.transferring import learn as learn
    from pod_logic.api.transferring import load_options as load_options
    from pod_logic.api.transferring import load_policy as load_policy
    from pod_logic.api.transferring import run as run
    from pod_logic.api.transferring import transfer as transfer
    from pod_logic.discovery.methods import register_method as register_method
    from pod_logic.discovery.options import Options as Options
    from pod_logic.errors import LimitError as LimitError
    from pod_logic.errors import ModelError as ModelError
    from pod_logic.errors import PodLogicError as PodLogicError
    from pod_logic.experiments.results import StudyResults as StudyResults
    from pod_logic.experiments.results import load_results as load_results
    from pod_logic.experiments.runner import run_study as run_study
    from pod_logic.interop.explaining import Explanation as Explanation
    from pod_logic.interop.explaining import explain as explain
    from pod_logic.interop.exporting import export as export
    from pod_logic.interop.gym import make_env as make_env
    from pod_logic.language.diagnostics import Diagnostic as Diagnostic
    from pod_logic.language.diagnostics import LanguageError as LanguageError
    from pod_logic.learning.following import Episode as Episode
    from pod_logic.learning.result import LearningResult as LearningResult
    from pod_logic.limits import Limits as Limits
    from pod_logic.model.state import Action as Action
    from pod_logic.model.state import State as State
    from pod_logic.model.task import Task as Task
    from pod_logic.policies.policy import Policy as Policy
    from pod_logic.policies.solution import Solution as Solution

# Each name is imported on first use, so that parsing and the interpreter never load Numba.
_HOMES = {
    "api.loading": ["check", "load", "loads"],
    "api.solving": ["solve"],
    "api.transferring": ["Comparison", "discover", "learn", "load_options", "load_policy", "run", "transfer"],
    "errors": ["LimitError", "ModelError", "PodLogicError"],
    "experiments.results": ["StudyResults", "load_results"],
    "experiments.runner": ["run_study"],
    "interop.explaining": ["Explanation", "explain"],
    "interop.exporting": ["export"],
    "interop.gym": ["make_env"],
    "language.diagnostics": ["Diagnostic", "LanguageError"],
    "learning.following": ["Episode"],
    "learning.result": ["LearningResult"],
    "limits": ["Limits"],
    "model.state": ["Action", "State"],
    "model.task": ["Task"],
    "policies.policy": ["Policy"],
    "policies.solution": ["Solution"],
    "discovery.methods": ["register_method"],
    "discovery.options": ["Options"],
}
_MODULE_OF = {name: module for module, names in _HOMES.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'pod_logic' has no attribute '{name}'")
    return getattr(import_module(f"pod_logic.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
