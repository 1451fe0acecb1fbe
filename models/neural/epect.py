"""EPECT, the eigenvalue-guided transformer for EEG and fNIRS, and the variants that test its parts."""

from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from bench.models.neural.decoder import FrameNetworkDecoder


class Epect(FrameNetworkDecoder, frozen=True):
    """Frame features through convolutions and a transformer with eigenvalue-guided attention."""

    blocks: int = Field(6, ge=1)
    heads: int = Field(8, ge=1)
    feed_forward: int = Field(256, ge=1)
    alpha: float = Field(0.5, ge=0)
    beta: float = Field(0.5, ge=0)
    learn_exponents: bool = False  # train α and β, in each block, from these values

    variant: ClassVar[dict[str, Any]] = {}

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} must be a multiple of heads {self.heads}")
        return self

    def architecture(self) -> dict[str, Any]:
        return super().architecture() | {"kind": "eigen"} | self.variant

    def predictor_type(self) -> Any:
        from bench.models.neural.networks.epect import EpectPredictor

        return EpectPredictor


class EpectSymmetric(Epect, frozen=True):
    """EPECT with each head rotated back from its eigenbasis, which makes it continuous."""

    variant = {"kind": "symmetric"}


class EpectNoPosition(Epect, frozen=True):
    """EPECT without positional encoding."""

    variant = {"position": False}


class EpectNoConv(Epect, frozen=True):
    """EPECT with a linear projection in place of its convolutions."""

    variant = {"convolution": False}


class Transformer(Epect, frozen=True):
    """EPECT with standard attention, on which alpha and beta have no effect."""

    variant = {"kind": "standard"}
