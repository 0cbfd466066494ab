import copy
import pickle
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from interop_samples import BRIDGE, DELIVERY, lamps

import pod_logic as pod

gymnasium = pytest.importorskip("gymnasium")
from gymnasium.utils.env_checker import check_env  # noqa: E402

from pod_logic.interop.gym import WithOptions  # noqa: E402

TAKE, CROSS, JUMP = range(3)
TEXTS = {"bridge": BRIDGE, "delivery": DELIVERY, "lamps": lamps(4)}
PROBLEMS = ["taxi/city-2", "taxi-dietterich/five-by-five", "frozen-lake/lake-4", "reservoir/river-4", *TEXTS]


def load(name):
    return pod.loads(TEXTS[name]) if name in TEXTS else pod.load(name)


def check_step(env, before, number, after, observation, reward, terminated, mask):
    task, action = env.task, env.actions[number]
    if action in task.actions(before):
        assert any(after == state and reward == pytest.approx(r) for _, state, r in task.outcomes(before, action))
    else:
        assert (after, reward) == (before, env.unavailable_reward)
    assert terminated == task.is_terminal(after)
    assert [each for each, flag in zip(env.actions, mask) if flag] == task.actions(after)
    for name, cell in zip(env.observation_names, observation):
        value = task.evaluate(after, "(" + name.replace("(", " ").replace(",", ""))
        assert isinstance(value, str) or value == cell


@pytest.mark.parametrize("name", PROBLEMS)
def test_steps_follow_the_interpreter(name):
    task, rng = load(name), np.random.default_rng(0)
    env = pod.make_env(task)
    env.reset(seed=0)
    for number in rng.integers(len(env.actions), size=40):
        before = env.state
        observation, reward, terminated, _, info = env.step(number)
        assert observation in env.observation_space
        check_step(env, before, number, env.state, observation, reward, terminated, info["action_mask"])
        if terminated:
            env.reset()

    envs, starts = pod.make_env(task, num_envs=3, max_episode_steps=6), {state for _, state in task.initial_states()}
    envs.reset(seed=0)
    done, ages = np.zeros(3, dtype=bool), np.zeros(3)
    for numbers in rng.integers(len(env.actions), size=(15, 3)):
        before = envs.states
        observations, rewards, terminated, truncated, info = envs.step(numbers)
        assert observations in envs.observation_space
        for n, after in enumerate(envs.states):
            if done[n]:
                assert after in starts and rewards[n] == 0 and not terminated[n]
            else:
                results = observations[n], rewards[n], terminated[n], info["action_mask"][n]
                check_step(envs, before[n], numbers[n], after, *results)
        ages = np.where(done, 0, ages + 1)
        assert (truncated == (ages == 6) & ~terminated).all()
        done = terminated | truncated


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["frozen-lake/lake-4", "delivery"])
def test_check_env(name):
    check_env(pod.make_env(load(name)))


def test_the_registered_id():
    env = gymnasium.make("pod_logic.interop.gym:PodLogic-v0", problem="taxi/city-2", max_episode_steps=2)
    env.reset()
    assert [env.step(0)[2:4] for _ in range(2)] == [(False, False), (False, True)]
    envs = gymnasium.make_vec("PodLogic-v0", num_envs=5, problem="taxi/city-2")
    assert type(envs).__name__ == "TaskVectorEnv" and len(envs.reset()[0]) == 5


def test_outcomes_have_their_probabilities():
    # Down from the corner: the skater stays, goes down or goes right.
    env, envs = pod.make_env("frozen-lake/lake-4"), pod.make_env("frozen-lake/lake-4", num_envs=3000)
    env.reset(seed=0)
    envs.reset(seed=0)
    singles = [env.reset() and env.step(1)[0] for _ in range(3000)]
    for observations in (singles, envs.step(np.ones(3000, dtype=int))[0]):
        counts = Counter(tuple(each.tolist()) for each in observations)
        assert counts == pytest.approx({(0, 3): 1000, (0, 2): 1000, (1, 3): 1000}, abs=90)


def test_unavailable_actions():
    env = pod.make_env(pod.loads(BRIDGE), max_episode_steps=2)
    first, _ = env.reset()
    assert env.action_masks().tolist() == [True, False, True]
    observation, reward, terminated, truncated, info = env.step(CROSS)
    assert (observation.tolist(), reward, terminated, truncated) == (first.tolist(), -1, False, False)
    assert info["unavailable"] and env.step(CROSS)[3]
    assert pod.make_env(pod.loads(DELIVERY)).unavailable_reward == -9
    for settings, action in (({}, CROSS), ({"num_envs": 2}, [TAKE, CROSS])):
        strict = pod.make_env(pod.loads(BRIDGE), unavailable="raise", **settings)
        strict.reset()
        with pytest.raises(pod.PodLogicError, match=r"\(cross\) is not available"):
            strict.step(action)


@pytest.mark.parametrize("action", [-1, 3, 1.0, "take", None, 10**30, [0, 1]])
def test_bad_actions(action):
    for env, given in (
        (pod.make_env(pod.loads(BRIDGE)), action),
        (pod.make_env(pod.loads(BRIDGE), num_envs=1), [action]),
    ):
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step(given)
        env.reset()
        with pytest.raises(pod.PodLogicError, match="whole number"):
            env.step(given)


def test_a_dead_end_pays_for_ever_at_once():
    envs = pod.make_env(pod.loads(BRIDGE, discount=0.9), num_envs=40)
    envs.reset(seed=0)
    _, rewards, terminated, _, info = envs.step(np.full(40, JUMP))
    assert terminated.all() and 0 < info["is_success"].sum() < 40
    assert rewards == pytest.approx(np.where(info["is_success"], -1, -1 / (1 - 0.9)))


def test_reset_to_a_given_state():
    task = pod.loads(BRIDGE)
    env = pod.make_env(task, max_episode_steps=1)
    env.reset(options={"state": task.state("(= (place me) 2) (has-key me)")})
    assert env.step(CROSS)[1:4] == (-1, True, False)
    assert env.step(CROSS)[1:3] == (0, True)


def trace(env, actions):
    return [[np.asarray(part).tolist() for part in env.step(action)[:4]] for action in actions]


@pytest.mark.parametrize("count", [None, 4])
def test_forgetting_states_changes_nothing(count):
    text = lamps(40).replace("(assign (lit ?l) (not (lit ?l)))", "(probabilistic 0.7 (lit ?l) 0.2 (not (lit ?l)))")
    small, large = (pod.make_env(pod.loads(text, limits=pod.Limits(states=n)), num_envs=count) for n in (2000, 10**7))
    actions = np.random.default_rng(0).integers(40, size=(600, count) if count else 600)
    small.reset(seed=1)
    large.reset(seed=1)
    assert trace(small, actions) == trace(large, actions)
    assert len(small._simulator.space) <= 2000 < len(large._simulator.space)


def test_starts_too_many_to_list():
    env = pod.make_env(pod.loads(lamps(30, "(:start (forall (?l - lamp) (probabilistic 0.5 (lit ?l))))")))
    starts = [env.reset(seed=seed)[0] for seed in range(20)]
    assert len(np.unique(starts, axis=0)) == 20 and np.mean(starts) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("count", [None, 3])
def test_a_copy_goes_on_alike(count):
    env = pod.make_env("rooms/nine-rooms", num_envs=count, render_mode="ansi")
    actions = np.random.default_rng(0).integers(4, size=(50, count) if count else 50)
    fresh = pickle.loads(pickle.dumps(env))
    assert (fresh.reset(seed=3)[0] == env.reset(seed=3)[0]).all()
    trace(env, actions)
    copies = pickle.loads(pickle.dumps(env)), copy.deepcopy(env)
    assert trace(env, actions) == trace(copies[0], actions) == trace(copies[1], actions)


def test_rendering():
    env = pod.make_env("frozen-lake/lake-4", render_mode="ansi")
    env.reset()
    assert env.render().splitlines()[:4] == ["S...", ".H.H", "...H", "H..G"]
    env = pod.make_env(pod.loads(BRIDGE), render_mode="rgb_array")
    env.reset()
    first = env.render()
    env.step(TAKE)
    assert first.dtype == np.uint8 and first.shape == env.render().shape and (first != env.render()).any()
    env.reset()
    assert (first == env.render()).all()


def test_an_optimal_option_is_one_action():
    task = pod.load("taxi/city-2")
    env = WithOptions(pod.make_env(task), pod.solve(task).policy, beta=0)
    assert env.action_space.n == 7 and env.reset(seed=0)[1]["action_mask"].tolist() == [1] * 7
    _, reward, terminated, _, info = pickle.loads(pickle.dumps(env)).step(6)
    # Fast Downward's optimal plan has 47 steps.
    assert (reward, terminated, info["steps"], info["action_mask"].sum()) == (-47, True, 47, 0)


def test_options_keep_each_objects_identity():
    task = pod.loads(lamps(4))
    env = WithOptions(pod.make_env(task), pod.solve(task).policy, beta=0)
    env.reset(options={"state": task.state("(lit l2)")})
    assert env.step(4)[1:3] == (-3, True)


def test_an_undefined_option_is_unavailable(tmp_path):
    (tmp_path / "o.oomdp").write_text("(define (options o) (:domain bridge) (:option go (:rule () true (cross))))")
    env = pod.make_env(pod.loads(BRIDGE), options=pod.load_options(tmp_path / "o.oomdp"), max_episode_steps=4)
    assert env.reset(seed=0)[1]["action_mask"].tolist() == [1, 0, 1, 0]
    assert env.step(3)[4]["unavailable"]
    assert env.step(TAKE)[4]["action_mask"].tolist() == [0, 1, 1, 1]
    assert env.step(3)[1:4] == (-2, False, True)


def test_the_missing_extra_is_named():
    code = "import sys, pod_logic; sys.modules['gymnasium'] = None; pod_logic.make_env"
    assert 'pip install ".[gym]"' in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
