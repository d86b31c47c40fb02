"""Self-play PPO on the batch in one file, in the style of CleanRL. Needs only torch."""

import argparse
import sys

import torch
from torch.distributions import Categorical

import fourfold
import fourfold_lab
from fourfold_lab.adapters.modules import ActorCritic

GAMES, HORIZON, EPOCHS, MINIBATCH = 128, 32, 2, 512
LAMBDA, CLIP, ENTROPY, LEARNING_RATE = 0.8, 0.2, 0.02, 3e-3

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--game", default="quarto", help="quarto or uno-quatro")
parser.add_argument("--players", type=int, help="UNO Quatro: 2, 3 or 4")
parser.add_argument("--steps", type=int, default=100_000, help="actions to train on")
parser.add_argument("--games", type=int, default=1000, help="games to score it on, for each opponent")
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()
torch.manual_seed(args.seed)

game = fourfold.game(args.game, **({"players": args.players} if args.players else {}))
batch = fourfold.batch(game, GAMES, seed=args.seed, on_illegal="raise")
network = ActorCritic(game)  # Any module from observations to logits and each seat's value will do.
optimizer = torch.optim.Adam(network.parameters(), lr=LEARNING_RATE)


def assess(observations, masks, seats):
    """Return the masked policy, and values by seat number; the network counts seats from the acting one."""
    logits, values = network(observations)
    from_acting = (torch.arange(game.players) - seats[:, None]) % game.players
    return Categorical(logits=logits.masked_fill(~masks, -1e8)), values.gather(1, from_acting)


def seen(step):
    return [torch.from_numpy(array) for array in (step.observation, step.action_mask, step.seat)]


step = batch.reset()
for done_steps in range(0, args.steps, GAMES * HORIZON):
    samples, outcomes = [], []
    with torch.no_grad():
        for _ in range(HORIZON):
            inputs = seen(step)
            policy, values = assess(*inputs)
            actions = policy.sample()
            step = batch.step(actions.numpy())
            samples.append([*inputs, actions, policy.log_prob(actions), values])
            outcomes.append((torch.from_numpy(step.rewards), torch.from_numpy(step.terminated | step.truncated)))

        # Every seat has a return of its own, so no sign is ever flipped, and a seat may act twice in a row.
        returns = later_values = assess(*seen(step))[1]
        for sample, (rewards, over) in zip(reversed(samples), reversed(outcomes), strict=True):
            returns = rewards + ~over[:, None] * (LAMBDA * returns + (1 - LAMBDA) * later_values)
            later_values = sample[-1]
            sample.append(returns)

    observations, masks, seats, actions, old_log_probs, old_values, returns = map(torch.cat, zip(*samples, strict=True))
    advantages = (returns - old_values).gather(1, seats[:, None])[:, 0]
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(actions)).split(MINIBATCH):
            policy, values = assess(observations[rows], masks[rows], seats[rows])
            ratios = (policy.log_prob(actions[rows]) - old_log_probs[rows]).exp()
            gain = torch.min(ratios * advantages[rows], ratios.clamp(1 - CLIP, 1 + CLIP) * advantages[rows]).mean()
            value_loss, entropy = (values - returns[rows]).square().mean(), policy.entropy().mean()
            optimizer.zero_grad()
            (0.5 * value_loss - gain - ENTROPY * entropy).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimizer.step()
    print(f"{done_steps + len(actions):,} steps, value loss {value_loss:.3f}, entropy {entropy:.2f}", file=sys.stderr)


class TrainedAgent:
    name = "cleanrl"

    @torch.no_grad()
    def act(self, observations, action_masks):
        return network(observations)[0].masked_fill(torch.from_numpy(action_masks == 0), -1e9).argmax(dim=1).numpy()


print(fourfold_lab.evaluate(TrainedAgent(), game, against="random,greedy", games=args.games, seed=args.seed))
