"""A spec for each kind of model. Each builds its agent, and imports torch only if that needs it."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from fourfold.agents.specs import PRETRAINED_VERSION, AgentSpec, pinned
from fourfold.core import Agent, Game, find_game
from fourfold.core.encodings import Encoder
from fourfold.core.errors import FourfoldError, quoted, require_extra, warn
from fourfold_lab.kits import kit_for
from fourfold_lab.models.checkpoints import Checkpoint, playable, read_checkpoint
from fourfold_lab.models.network_agent import Model, NetworkAgent
from fourfold_lab.models.sb3_archive import Archive
from fourfold_lab.models.sb3_folders import Sb3Run
from fourfold_lab.models.sb3_setting import Setting
from fourfold_lab.models.sb3_statistics import Scaling
from fourfold_lab.models.scores_agent import model_agent
from fourfold_lab.models.symmetric import NumpySymmetricNetwork


class ModelSpec(AgentSpec):
    def weights(self, game: Game | None) -> Checkpoint:
        """Return the weights of one of fourfold's networks."""
        raise FourfoldError(f"{self.name} can play but not learn; name the checkpoint that it was exported from")

    def _make(self, game: Game | None, seed: int | None) -> Agent:
        checkpoint = self.weights(game)
        game = checkpoint.playable(game)
        model: Model
        if checkpoint.architecture.is_symmetric and self.options.device.strip().lower() == "cpu":
            with checkpoint.named_in_errors():
                model = NumpySymmetricNetwork(checkpoint, game)
        else:
            require_extra("train", "torch")
            from fourfold_lab.models.networks import restored_network, torch_device

            model = restored_network(checkpoint, game).to(torch_device(self.options.device))
        self._warn_of_other_rules(checkpoint.game, model.game)
        return NetworkAgent(model, seed, self.options.sample)

    def _warn_of_other_rules(self, trained_on: Game | None, game: Game) -> None:
        if trained_on and trained_on.without_limits() != game.without_limits():
            warn(f"{quoted(pinned(self.name), 200)} was trained on {trained_on}, and now plays {game}.")


@dataclass(frozen=True, eq=False)
class PretrainedSpec(ModelSpec):
    version: int

    def weights(self, game: Game | None) -> Checkpoint:
        """Where a version ships no weights for a game, those of the version before it are used."""
        game = self._needed(game)
        if self.version > PRETRAINED_VERSION:
            raise FourfoldError(f"the newest pretrained agents of this fourfold are pretrained-v{PRETRAINED_VERSION}")
        if folder := kit_for(game).pretrained:
            # An option has weights of its own if some file is named for it, as with v1-2p-squares.
            own = [name for name in game.changed_options if any(folder.glob(f"*-{name}.safetensors"))]
            for earlier in range(self.version, -1, -1):
                if (path := folder / ("-".join([f"v{earlier}", f"{game.players}p", *own]) + ".safetensors")).exists():
                    return read_checkpoint(path)
        raise FourfoldError(f"there is no pretrained-v{self.version} agent for {game}")


@dataclass(frozen=True, eq=False)
class CheckpointSpec(ModelSpec):
    checkpoint: Checkpoint
    #: The run folder that holds it, if one does.
    run: Path | None

    def weights(self, game: Game | None) -> Checkpoint:
        return self.checkpoint


@dataclass(frozen=True, eq=False)
class ZipSpec(ModelSpec):
    archive: Archive
    setting: Setting
    scaling: Scaling | None
    #: The zip, or None for a live model.
    path: Path | None
    #: The run that it was chosen from, if the user named a folder.
    run: Sb3Run | None = field(default=None, kw_only=True)

    def weights(self, game: Game | None) -> Checkpoint:
        require_extra("train", "torch")
        from fourfold_lab.models.sb3_zip import zip_checkpoint

        with self.archive.named_in_errors():
            checkpoint = zip_checkpoint(self.archive, self.setting.game, self.options.trust_code)
        return replace(checkpoint, path=self.path or Path(self.name))

    def _make(self, game: Game | None, seed: int | None) -> Agent:
        if self.archive.is_ours:
            return super()._make(game, seed)
        require_extra("train", "torch")
        from fourfold_lab.models.sb3_recurrent import RecurrentFactory, RecurrentPlayers
        from fourfold_lab.models.sb3_zip import zip_network

        game = self._needed(game)
        with self.archive.named_in_errors():
            playable(self.setting.game, game.id, "it")  # Unlike a checkpoint, it fits any number of players.
            encoder = Encoder(game, self.setting.form)
            network = zip_network(self.archive, encoder, self.setting.action, self.scaling, self.options)
        stated = {name: game.options[name] for name in self.missing_options}
        self._warn_of_other_rules(find_game(self.setting.game, **stated), game)
        if self.archive.is_recurrent:
            factory = RecurrentFactory(network=network, sample=self.options.sample, uses_masks=self.archive.uses_masks)
            return cast(Agent, RecurrentPlayers(factory, self.label or self.name, game, seed))
        return model_agent(network, network.bounding, seed, self.options.sample, self.archive.uses_masks)


@dataclass(frozen=True, eq=False)
class OnnxSpec(ModelSpec):
    data: bytes

    def _make(self, game: Game | None, seed: int | None) -> Agent:
        from fourfold_lab.models.onnx_models import OnnxModel

        model = OnnxModel(Path(self.name), game, self.data)
        self._warn_of_other_rules(self.game, model.game)
        return model_agent(model, model.bounding, seed, self.options.sample, model.uses_masks)
