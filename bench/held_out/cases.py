"""The held-out programs, and the main set's programs at other shapes."""

from dense.programs.networks import Attention, Llama, Mlp
from dense.programs.products import Batched, Linear, Matmul, MatmulNt
from dense.programs.recurrences import Heat, Lstm
from dense.programs.rows import ColumnSum, LayerNorm, RmsNorm, Softmax, Transpose
from dense.programs.stencils import Blur, Harris, Laplacian
from held_out import programs

HELD_OUT = (
    programs.Gru(50, 4, 384),
    programs.LogSumExp(1000, 5000),
    programs.ColumnSoftmax(1200, 1800),
    programs.GroupNorm(4, 32, 10, 3136),
    programs.SwiGlu(48, 1024, 2816),
    programs.CrossAttention(8, 1500, 77, 80),
    programs.Cosine(700, 900, 384),
    programs.ChannelsLast(8, 96, 3136),
    programs.Sobel(1080, 1920),
    programs.MaxPool(128, 100, 150),
    *(Matmul(*shape) for shape in ((320, 448, 288), (513, 1201, 640), (2000, 300, 500))),
    Linear(1, 2304, 1000),
    Linear(5, 1024, 2816),
    Linear(24, 1280, 1280),
    Linear(50, 2000, 896),
    *(RmsNorm(*shape) for shape in ((640, 3072), (7, 1000), (30000, 333), (1200, 1408))),
    RmsNorm(9000, 1111),
    *(Softmax(*shape) for shape in ((4096, 197), (48, 50257), (1500, 577), (400, 4500))),
    Lstm(L=3, B=8, T=40, H=320),
    Heat(3000, 2500, 37),
    Batched(40, 200, 72, 96),
    MatmulNt(300, 1100, 700),
    LayerNorm(1000, 3000),
    ColumnSum(30000, 150),
    Transpose(2222, 1777),
    Mlp(37, D=512, F=2048),
    Attention(8, 700, 80),
    Llama(T=20, P=50, D=1024, G=2, F=2816),
    Blur(1201, 1999),
    Harris(720, 1280),
    Laplacian(150, 140, 270),
)
