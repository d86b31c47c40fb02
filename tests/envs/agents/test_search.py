import copy
import pickle

import numpy as np
import pytest

import fourfold
from fourfold.agents.mcts.agent import SearchAgent, SearchConfig
from fourfold.agents.mcts.tree import halving_schedule
from fourfold_lab import evaluate

GAMES = [("quarto", {}), ("uno-quatro", {}), ("uno-quatro", {"players": 3}), ("uno-quatro", {"players": 4})]


def view(game, position, copies=1):
    step = fourfold.batch(game, copies, seed=0).reset(position=position)
    return step.observation, step.action_mask


def gumbel(considered, value_scale):
    return SearchConfig(max_num_considered_actions=considered, value_scale=value_scale)


def late_quarto_positions(count, actions):
    batch = fourfold.batch("quarto", count, seed=5, autoreset=False)
    step, greedy = batch.reset(), fourfold.agent("greedy", "quarto", seed=5)
    for _ in range(actions):
        live = np.flatnonzero(~step.terminated)
        step = batch.step(greedy.act(step.observation[live], step.action_mask[live]), where=live)
    live = np.flatnonzero(~step.terminated)
    return [batch.position(row) for row in live], step.observation[live], step.action_mask[live]


class Flat:
    """A guide that knows nothing, and keeps what it was shown."""

    def __init__(self, answer=None):
        self.calls, self.answer = [], answer

    def act(self, observations, masks):
        return masks.argmax(axis=1)

    def evaluate(self, observations, masks):
        self.calls.append(observations.copy())
        return self.answer(masks) if self.answer else (masks / masks.sum(axis=1, keepdims=True), np.zeros(len(masks)))


def searched_and_solved(actions, guide):
    """Return the search's values, the exact values, and the exact values of the actions that it chose."""
    positions, observations, masks = late_quarto_positions(80, actions)
    found = SearchAgent(fourfold.game("quarto"), 3000, guide, seed=0).search(observations, masks)
    solutions = [fourfold.solve(position) for position in positions]
    exact = np.array([solution.value for solution in solutions])
    assert set(exact) == {-1, 0, 1}
    assert np.array_equal(found.values[:, 1], -found.values[:, 0])
    chosen = [solution.actions[action] for solution, action in zip(solutions, found.actions.tolist(), strict=True)]
    return found.values[:, 0], exact, np.array(chosen)


@pytest.mark.parametrize("actions", [21, 22], ids=["placements", "gives"])
def test_mcts_proves_late_wins_and_losses_and_keeps_the_value(actions):
    values, exact, chosen = searched_and_solved(actions, None)
    assert np.array_equal(values[exact != 0], exact[exact != 0])
    assert np.abs(values[exact == 0]).max() < 0.1
    assert np.array_equal(chosen, exact)


@pytest.mark.parametrize("actions", [21, 22], ids=["placements", "gives"])
def test_a_guided_search_proves_only_what_is_true_and_walks_into_no_late_loss(actions):
    """It is cautious, so it may settle for a draw before it has found a win."""
    values, exact, chosen = searched_and_solved(actions, Flat())
    proven = np.abs(values) == 1
    assert np.array_equal(values[proven], exact[proven])
    assert np.array_equal(chosen[proven], exact[proven])
    assert proven[exact != 0].mean() > 0.9
    assert (chosen[exact >= 0] >= 0).all()


@pytest.mark.parametrize(("value_scale", "simulations"), [(5, 32), (1, 1600), (100, 200)])
def test_a_proof_outranks_any_value_in_the_policy_target(value_scale, simulations):
    """The guide is sure of arbitrary values, so that unproven actions look far better, and worse, than a result."""
    rng = np.random.default_rng(0)
    guide = Flat(lambda masks: (masks.astype(float), rng.choice([-1.0, 1.0], len(masks))))
    config = SearchConfig(max_num_considered_actions=16, value_scale=value_scale)
    agent = SearchAgent(fourfold.game("quarto"), simulations, guide, seed=0, config=config)
    grow = agent._grow
    roots = []

    def noting_roots(forest):
        grow(forest)
        roots.extend(forest.nodes[:, 0].copy())

    agent._grow = noting_roots
    won = partly_lost = 0
    for actions in (11, 12, 15, 16, 19):
        roots.clear()
        found = agent.search(*late_quarto_positions(150, actions)[1:])
        for root, action, policy in zip(roots, found.actions, found.policies, strict=True):
            tried, results = root["actions"][: root["edges"]], root["results"][: root["edges"]]
            allowed = results == 1 if 1 in results else results != -1
            if allowed.any() and not allowed.all():
                assert policy[tried[~allowed]].sum() == 0
                assert policy[tried[allowed]].sum() == pytest.approx(1)
                assert action in tried[allowed]
                won, partly_lost = won + (1 in results), partly_lost + (1 not in results)
    assert min(won, partly_lost) > 5


@pytest.mark.parametrize("considered", [0, 1, 1000])
@pytest.mark.parametrize("guide", [None, Flat()], ids=["playouts", "guided"])
def test_any_config_plays_legal_actions(game, guide, considered):
    config = SearchConfig(max_num_considered_actions=considered, careful_opponents=True, c_puct=0, gain_weight=0)
    observations, masks = fourfold.batch(game, 3, seed=0).reset()[:2]
    assert masks[range(3), SearchAgent(game, 30, guide, 0, config=config).act(observations, masks)].all()


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: {"config": SearchConfig(max_num_considered_actions=-1)}, "max_num_considered_actions must be from 0"),
        (lambda: {"config": SearchConfig(value_scale=np.nan)}, "value_scale must be a number"),
        (lambda: {"config": SearchConfig(cpuct=1)}, "Did you mean 'c_puct'"),
        (lambda: {"config": {"c_puct": 1}}, "must be a SearchConfig"),
    ],
)
def test_a_bad_config_is_refused(make, words):
    with pytest.raises(fourfold.FourfoldError, match=words):
        SearchAgent(fourfold.game("quarto"), **make())


def test_a_search_is_deterministic_where_it_draws_only_ties():
    quarto, uno_quatro = fourfold.game("quarto"), fourfold.game("uno-quatro")
    assert SearchAgent(quarto, 5, Flat()).is_deterministic
    assert not SearchAgent(quarto, 5).is_deterministic
    assert not SearchAgent(uno_quatro, 5, Flat()).is_deterministic
    assert not SearchAgent(quarto, 5, Flat(), config=gumbel(4, 0.3)).is_deterministic


@pytest.mark.parametrize(("name", "options"), GAMES)
def test_mcts_beats_greedy_at_every_table_size(name, options):
    result = evaluate("mcts@150", name, "greedy", games=160, seed=1, **options).results[0]
    assert result.interval[0] > 1 / options.get("players", 2)


def test_more_simulations_are_stronger():
    assert evaluate("mcts@400", "quarto", "mcts@20", games=100, seed=1).results[0].interval[0] > 0.6


def test_search_finishes_a_turn_of_two_actions_with_the_winning_swap():
    game = fourfold.game("uno-quatro")
    env = fourfold.env(game)
    env.reset(seed=0, options={"position": "R0/R2/R4/-/-/-/R5 G1s,Y3,B0/G3,Y1,B1 0 place"})
    agent = fourfold.agent("mcts@10", game, seed=0)
    for _ in range(2):
        seen = env.observe("player_0")
        env.step(agent.act(seen["observation"][None], seen["action_mask"][None])[0])
    assert env.position().endswith("over:0")


def test_hidden_hands_are_sampled_afresh_for_each_simulation():
    game, guide = fourfold.game("uno-quatro"), Flat()
    SearchAgent(game, 200, guide, 0, config=gumbel(8, 0.3)).act(*view(game, "R0/-/-/-/-/-/- R4,G1,Y2/G3,Y1,B1 0 place"))
    leaves = game.views(np.concatenate(guide.calls))
    first_replies = leaves["board"][:, :4].sum(axis=(1, 2, 3)) == 2
    assert len({hand.tobytes() for hand in leaves["hand"][first_replies]}) > 150


@pytest.mark.parametrize("players", [2, 3])
def test_a_guide_values_only_the_own_next_decision_and_all_actions_meet_the_same_deals(players):
    game, guide = fourfold.game("uno-quatro", players=players), Flat()
    hands = "/".join(["R4,G1,Y2", "G3,Y1,B1", "R2,B0,B3"][:players])
    SearchAgent(game, 120, guide, seed=0).act(*view(game, f"-/-/-/-/-/-/- {hands} 0 place"))
    leaves = game.views(np.concatenate(guide.calls[1:]))
    assert (leaves["board"][:, :4].sum(axis=(1, 2, 3)) <= players).all()
    # A leaf holds what is left of the first hand, unless a Minus 2 took it, and the tile that was drawn.
    first = {tile.tobytes() for tile in game.views(guide.calls[0][0])["hand"]}
    held = [{tile.tobytes() for tile in hand if tile.any()} for hand in leaves["hand"]]
    assert all(len(tiles & first) == 2 for tiles in held if len(tiles) == 3)
    drawn = [frozenset(tiles - first) for tiles in held]
    assert len(set(drawn[:6]) - {frozenset()}) <= 1
    assert len(set(drawn)) > 10


def test_unvisited_actions_get_the_gumbel_papers_mixed_value():
    """Two of three gives are tried once each, and are worth 0.2 and -0.4. The root's own value is 0.1."""
    game, priors = fourfold.game("quarto"), np.zeros(32)
    priors[16:19] = [0.7, 0.299, 0.001]

    class Guide(Flat):
        def evaluate(self, observations, masks):
            hand = game.views(observations)["hand"]
            return masks * (priors + 1e-9), np.where(hand.any(axis=1), np.where(hand[:, 0], 0.4, -0.2), 0.1)

    policy = (
        SearchAgent(game, 2, Guide(), 0, config=gumbel(2, 0.1)).search(*view(game, "..../..../..../.... -")).policies[0]
    )
    mixed = (0.1 + 2 * (0.7 * 0.2 - 0.299 * 0.4) / 0.999) / 3
    expected = priors[16:19] * np.exp((50 + 1) * 0.1 * np.array([0.2, -0.4, mixed]) / 2)
    np.testing.assert_allclose(policy[16:19], expected / expected.sum(), rtol=1e-3)


def test_values_go_to_the_right_seats_at_a_table_of_three():
    """The guide always favours the seat after the one to act, so the root must see its second neighbour ahead."""
    game = fourfold.game("uno-quatro", players=3)
    guide = Flat(lambda masks: (masks.astype(float), np.tile([-0.5, 1.0, -0.5], (len(masks), 1))))
    position = "-/-/-/-/-/-/- R4,G1,Y2/G3,Y1,B1/R0,R2,B0 0 place"
    values = SearchAgent(game, 10, guide, 0, config=gumbel(8, 0.3)).search(*view(game, position)).values
    np.testing.assert_allclose(values, [[-0.5, -0.5, 1.0]])


def test_the_guide_is_called_once_for_all_rows():
    guide = Flat()
    SearchAgent(fourfold.game("quarto"), 20, guide, seed=0).act(*view("quarto", "0.../.5../..../.... 3", 50))
    assert [len(call) for call in guide.calls] == [50] * 21


def test_sequential_halving_spends_its_simulations_on_ever_fewer_actions():
    assert halving_schedule(4, 16)[4].tolist() == [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]


def test_gumbel_search_samples_by_the_priors_when_values_tell_nothing():
    game = fourfold.game("quarto")
    priors = np.zeros(32)
    priors[16:19] = [0.6, 0.3, 0.1]
    guide = Flat(lambda masks: (masks * (priors + 1e-9), np.zeros(len(masks))))
    found = SearchAgent(game, 8, guide, 0, config=gumbel(4, 0.3)).search(*view(game, "..../..../..../.... -", 2000))
    np.testing.assert_allclose(found.policies[0], priors, atol=1e-4)
    np.testing.assert_allclose(np.bincount(found.actions, minlength=32) / 2000, priors, atol=0.04)


@pytest.mark.parametrize(
    "answer",
    [
        lambda masks: None,
        lambda masks: (masks[:, :5], np.zeros(len(masks))),
        lambda masks: (masks, np.zeros((len(masks), 3))),
        lambda masks: (masks, np.full(len(masks), np.nan)),
        lambda masks: (masks * np.nan, np.zeros(len(masks))),
        lambda masks: (masks - 2.0, np.zeros(len(masks))),
    ],
)
def test_a_bad_guide_is_refused(answer):
    with pytest.raises(fourfold.FourfoldError, match=r"evaluate\(\) must return"):
        SearchAgent(fourfold.game("quarto"), 5, Flat(answer)).act(*view("quarto", "..../..../..../.... -"))


def test_search_ends_where_only_a_time_limit_would_end_the_game():
    game = fourfold.game("uno-quatro", tiles=["R0p"] * 12, max_turns=10_000)
    observations, masks = view(game, "R0p/-/-/-/-/-/- R0p,R0p,R0p/R0p,R0p,R0p 0 place")
    assert masks[0, fourfold.agent("mcts@300", game, seed=0).act(observations, masks)[0]]


def test_seeds_and_copies_repeat_the_search():
    agent, seen = fourfold.agent("mcts@30", "quarto", seed=3), view("quarto", "0.../.5../..../.... 3", 40)
    twins = [copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))]
    first = agent.act(*seen).tolist()
    assert [twin.act(*seen).tolist() for twin in twins] == [first, first]
    assert agent.act(*seen).tolist() != first
    agent.seed(3)
    assert agent.act(*seen).tolist() == first


@pytest.mark.parametrize("name", ["game", "simulations"])
def test_what_compiled_code_trusts_cannot_be_changed(name):
    with pytest.raises(AttributeError):
        setattr(fourfold.agent("mcts@5", "quarto"), name, 10**6)


def test_a_few_noisy_results_do_not_outweigh_a_clear_prior():
    rng, priors = np.random.default_rng(0), np.where(np.arange(48) == 3, 0.98, 0.001)
    guide = Flat(lambda masks: (masks * priors, rng.uniform(-1, 1, len(masks))))
    seen = view("uno-quatro", "-/-/-/-/-/-/- R4,G1,Y2/G3,Y1,B1 0 place", 50)
    assert (SearchAgent(fourfold.game("uno-quatro"), 12, guide, seed=0).act(*seen) == 3).all()
