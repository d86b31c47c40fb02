"""A player that chats with a language model. Give it one function that calls yours, in place of `first_listed`."""

import fourfold
import fourfold_lab


class ChatPlayer:
    """`ask(messages)` takes a list of dicts with `role` and `content`, and returns the model's reply as text."""

    def __init__(self, game, ask):
        self.game, self.ask = game, ask

    def start(self, seat):
        task = 'Think briefly, and end each reply with "Answer:" and one move, with nothing after it.'
        self.messages = [{"role": "system", "content": f"{self.game.rules_text()}\n{task}"}]

    def choose(self, observation, action_mask):
        reply = self.say(self.game.show(observation))
        try:
            return self.game.read_action(observation, reply)
        except fourfold.FourfoldError as reason:  # It gets one more try. The referee reads that reply itself.
            return self.say(f"{reason} Try again.")

    def say(self, text):
        self.messages.append({"role": "user", "content": text})
        reply = self.ask(self.messages)
        self.messages.append({"role": "assistant", "content": reply})
        return reply


def first_listed(messages):
    """Stand in for a model: answer with the first of the legal actions that the last message lists."""
    return "Answer: " + messages[-1]["content"].rpartition("Legal actions: ")[2].split(";")[0]


if __name__ == "__main__":
    player = ChatPlayer(fourfold.game("uno-quatro"), first_listed)
    print(fourfold_lab.evaluate(player, against="random", games=20, on_fault="forfeit", move_time=60))
