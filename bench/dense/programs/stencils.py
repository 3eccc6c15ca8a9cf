"""Image pipelines and finite differences. PyTorch has no fused operator for these."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dense.deferred import functional, hl, torch
from dense.funcs import Func, defined, edge_padded, indices
from dense.libraries import Tensor
from dense.program import Peer, Peers, Program, Tensors

Taps = tuple[float, ...]
Filter = Callable[[Tensor, Taps, Taps], Tensor]


def filtered(image: Tensor, taps: Taps, axis: int) -> Tensor:
    """Where the window lies wholly inside."""
    length = image.shape[axis] - len(taps) + 1
    result = image.narrow(axis, 0, length) * taps[0]
    for offset, tap in enumerate(taps):
        if offset and tap:
            result.add_(image.narrow(axis, offset, length), alpha=tap)
    return result


def by_slices(image: Tensor, down: Taps, across: Taps) -> Tensor:
    return filtered(filtered(image, down, 0), across, 1)


def by_convolution(image: Tensor, down: Taps, across: Taps) -> Tensor:
    window = torch.outer(torch.tensor(down).float(), torch.tensor(across).float())
    return functional.conv2d(image[None, None], window[None, None])[0, 0]


def with_each_filter(pipeline: Callable[[Filter], Tensor]) -> Peers:
    yield Peer("PyTorch slices", lambda: pipeline(by_slices))
    yield Peer("PyTorch conv2d", lambda: pipeline(by_convolution))


def padded(image: Tensor, margin: int) -> Tensor:
    return functional.pad(image[None], [margin] * 4, "replicate")[0]


def brightness(image: Tensor) -> Tensor:
    return (image[0] * 0.299).add_(image[1], alpha=0.587).add_(image[2], alpha=0.114)


@dataclass(frozen=True)
class Image(Program, name=""):
    H: int
    W: int

    input_range = (0.1, 1)


class Blur(Image, name="blur"):
    def libraries(self, t: Tensors) -> Peers:
        def third(image: Tensor, axis: int) -> Tensor:
            return filtered(image, (1, 1, 1), axis).div_(3).floor_()

        def blur() -> Tensor:
            """In floats, which are exact here, since its integer division is not vectorized."""
            return t.out.copy_(third(third(padded(t.img.float(), 1), 1), 0))

        yield Peer("PyTorch slices", blur)

    def halide(self, t: Tensors) -> list[Func]:
        (x, y), p = indices("x y"), edge_padded(t.img, self.W, self.H)
        across = defined([x, y], (hl.u32(p[x - 1, y]) + p[x, y] + p[x + 1, y]) / 3)
        return [defined([x, y], hl.u16((across[x, y - 1] + across[x, y] + across[x, y + 1]) / 3))]


class Unsharp(Image, name="unsharp"):
    def libraries(self, t: Tensors) -> Peers:
        taps = 0.0366, 0.1113, 0.2167, 0.2707, 0.2167, 0.1113, 0.0366

        def sharpen(smooth: Filter) -> Tensor:
            gray = brightness(t.img)
            ratio = smooth(padded(gray, 3), taps, taps).neg_().add_(gray, alpha=2).div_(gray)
            return torch.mul(ratio, t.img, out=t.out)

        return with_each_filter(sharpen)

    def halide(self, t: Tensors) -> list[Func]:
        (x, y, c), p = indices("x y c"), edge_padded(t.img, self.W, self.H)

        def smoothed(at: Callable[[int], Any]) -> Func:
            total = hl.f32(0.2707) * at(0)
            for distance, tap in enumerate((0.2167, 0.1113, 0.0366), 1):
                total += hl.f32(tap) * (at(-distance) + at(distance))
            return defined([x, y], total)

        red, green, blue = (hl.f32(w) * p[x, y, i] for i, w in enumerate((0.299, 0.587, 0.114)))
        gray = defined([x, y], red + green + blue)
        down = smoothed(lambda offset: gray[x, y + offset])
        blurred = smoothed(lambda offset: down[x + offset, y])
        ratio = defined([x, y], (2 * gray[x, y] - blurred[x, y]) / gray[x, y])
        return [defined([x, y, c], ratio[x, y] * t.img[x, y, c])]


class Harris(Image, name="harris"):
    def libraries(self, t: Tensors) -> Peers:
        smooth, slope, box = (1 / 12, 2 / 12, 1 / 12), (-1, 0, 1), (1, 1, 1)

        def corners(apply: Filter) -> Tensor:
            gray = brightness(t.img)
            ix, iy = apply(gray, smooth, slope), apply(gray, slope, smooth)
            sxx, syy, sxy = (apply(a * b, box, box) for a, b in ((ix, ix), (iy, iy), (ix, iy)))
            trace = sxx + syy
            return sxx.mul_(syy).addcmul_(sxy, sxy, value=-1).addcmul_(trace, trace, value=-0.04)

        return with_each_filter(corners)

    def halide(self, t: Tensors) -> list[Func]:
        x, y = indices("x y")

        def slope(at: Callable[[int, int], Any]) -> Func:
            rises = [at(2, side) - at(0, side) for side in range(3)]
            return defined([x, y], (rises[0] + 2 * rises[1] + rises[2]) * hl.f32(1 / 12))

        def window(value: Any) -> Any:
            product = defined([x, y], value)
            first, *rest = (product[x + j, y + i] for i in range(3) for j in range(3))
            return defined([x, y], sum(rest, first))[x, y]

        red, green, blue = (hl.f32(w) * t.img[x, y, i] for i, w in enumerate((0.299, 0.587, 0.114)))
        gray = defined([x, y], red + green + blue)
        ix = slope(lambda along, side: gray[x + along, y + side])[x, y]
        iy = slope(lambda along, side: gray[x + side, y + along])[x, y]
        sxx, syy, sxy = window(ix * ix), window(iy * iy), window(ix * iy)
        return [defined([x, y], sxx * syy - sxy * sxy - hl.f32(0.04) * (sxx + syy) * (sxx + syy))]


class Downsample(Image, name="downsample"):
    def libraries(self, t: Tensors) -> Peers:
        def halved(image: Tensor) -> Tensor:
            inner = image[1:-2:2] + image[2:-1:2]
            return (image[:-3:2] + image[3::2]).add_(inner, alpha=3)

        taps = torch.tensor([1, 3, 3, 1]) / 8
        window = torch.outer(taps, taps)[None, None]
        yield Peer("PyTorch slices", lambda: halved(halved(t.img).T).T.div_(64))
        yield Peer("PyTorch conv2d", lambda: functional.conv2d(t.img[None], window, stride=2))

    def halide(self, t: Tensors) -> list[Func]:
        x, y = indices("x y")
        a, b, c, d = (t.img[x, 2 * y + offset] for offset in range(4))
        down = defined([x, y], (a + 3 * (b + c) + d) / 8)
        a, b, c, d = (down[2 * x + offset, y] for offset in range(4))
        return [defined([x, y], (a + 3 * (b + c) + d) / 8)]


@dataclass(frozen=True)
class Laplacian(Program, name="laplacian"):
    D: int
    H: int
    W: int

    def libraries(self, t: Tensors) -> Peers:
        def shifted(z: int, y: int, x: int) -> Tensor:
            return t.u[2 + z :, 2 + y :, 2 + x :][: self.D, : self.H, : self.W]

        terms = [
            (shifted(*(offset * (axis == moved) for axis in range(3))), weight / 12)
            for offset, weight in ((-2, -1), (-1, 16), (1, 16), (2, -1))
            for moved in range(3)
        ]

        def add_up() -> None:
            torch.mul(shifted(0, 0, 0), -90 / 12, out=t.out)
            for term, weight in terms:
                t.out.add_(term, alpha=weight)

        yield Peer("PyTorch slices", add_up)

    def halide(self, t: Tensors) -> list[Func]:
        x, y, z = indices("x y z")
        v = defined([x, y, z], t.u[x + 2, y + 2, z + 2])
        near, far = (
            v[x, y, z - d] + v[x, y, z + d] + v[x, y - d, z] + v[x, y + d, z]
            + v[x - d, y, z] + v[x + d, y, z]
            for d in (1, 2)
        )  # fmt: skip
        return [defined([x, y, z], (16 * near - far - 90 * v[x, y, z]) * hl.f32(1 / 12))]
