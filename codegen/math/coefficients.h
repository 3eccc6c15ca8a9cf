// Written by derive_coefficients.py. Polynomials list their constant term first.
#pragma once

#include <array>
#include <cstdint>

namespace weft::codegen::math::coefficients {

/// exp(r) = 1 + r + r^2 P(r), with P fitted on [-0.3467, 0.3467].
inline constexpr std::array<double, 5> exp_f32{0.49999988079071045, 0.166665181517601,
                                               0.04166965186595917, 0.00836895126849413,
                                               0.0013745040632784367};
/// 2 atanh(s) = 2 s + s^3 P(s^2), with P fitted on [0, 0.02944].
inline constexpr std::array<double, 3> log_f32{0.6666677594184875, 0.3997758626937866,
                                               0.29870694875717163};
/// sin(r) = r + r^3 P(r^2), with P fitted on [0, 0.617].
inline constexpr std::array<double, 3> sin_f32{-0.16666655242443085, 0.008332191966474056,
                                               -0.00019518785120453686};
/// cos(r) = 1 + r^2 P(r^2), with P fitted on [0, 0.617].
inline constexpr std::array<double, 4> cos_f32{-0.5, 0.04166664555668831, -0.0013887312961742282,
                                               2.4432969439658336e-05};
/// erf(x) = x + x P(x^2), with P fitted on [0, 1].
inline constexpr std::array<double, 7> erf_f32{
    0.12837916612625122,  -0.3761262893676758,   0.11283618211746216,  -0.026855124160647392,
    0.005190725903958082, -0.000803065428044647, 7.919901690911502e-05};
/// erf(1 + u) = 1 - P(u)^4, with P fitted on [0, 3].
inline constexpr std::array<double, 9> erfc_f32{
    0.629769504070282,     -0.4154857099056244,    0.004328741692006588,
    0.050786443054676056,  -0.0036715390160679817, -0.005564779508858919,
    0.0013773597311228514, 5.045235411671456e-06,  -2.276242412335705e-05};
/// exp(r) = 1 + r + r^2 P(r), with P fitted on [-0.3467, 0.3467].
inline constexpr std::array<double, 11> exp_f64{0.5,
                                                0.16666666666666685,
                                                0.041666666666666526,
                                                0.008333333333315986,
                                                0.0013888888888967997,
                                                0.0001984126989854846,
                                                2.4801587155312948e-05,
                                                2.755723299554416e-06,
                                                2.755741759400535e-07,
                                                2.5112611817337388e-08,
                                                2.087111625123361e-09};
/// 2 atanh(s) = 2 s + s^3 P(s^2), with P fitted on [0, 0.02944].
inline constexpr std::array<double, 7> log_f64{
    0.6666666666666736, 0.3999999999940539,  0.28571428744097693, 0.22222198421269884,
    0.1818357136433957, 0.15313886675602248, 0.14797464964876322};
/// sin(r) = r + r^3 P(r^2), with P fitted on [0, 0.617].
inline constexpr std::array<double, 6> sin_f64{-0.1666666666666663,     0.008333333333321973,
                                               -0.00019841269829520535, 2.7557313606949655e-06,
                                               -2.5050746425385666e-08, 1.5896187640408286e-10};
/// cos(r) = 1 + r^2 P(r^2), with P fitted on [0, 0.617].
inline constexpr std::array<double, 7> cos_f64{-0.5,
                                               0.041666666666666595,
                                               -0.0013888888888873457,
                                               2.480158728911521e-05,
                                               -2.7557314256935547e-07,
                                               2.087571142445913e-09,
                                               -1.1359080712550331e-11};
/// erf(x) = x + x P(x^2), with P fitted on [0, 1].
inline constexpr std::array<double, 13> erf_f64{
    0.1283791670955126,      -0.37612638903183876,    0.11283791670958783,
    -0.026866170645631897,   0.00522397762924565,     -0.0008548327199358272,
    0.00012055338161400656,  -1.4925748180206354e-05, 1.6463247307130268e-06,
    -1.6372371891698225e-07, 1.4798357234369911e-08,  -1.1876555591839105e-09,
    6.762801638832501e-11};
/// erf(1 + u) = 1 - P(u)^4, with P fitted on [0, 5].
inline constexpr std::array<double, 21> erfc_f64{
    0.6297695139034098,     -0.41548532216163436,    0.004315721726863709,   0.050890549424553136,
    -0.004030979482706057,  -0.00493082981161583,    0.0007767951208342183,  0.0002961154651573881,
    -7.340396881388166e-05, -9.49941374346212e-06,   3.6216164443850427e-06, 2.6824524898259205e-07,
    -1.418833607955634e-07, -6.0983111543542094e-09, 1.8274978407349339e-09, 2.4192065443602244e-09,
    -9.87892555591069e-10,  1.788069846720064e-10,   -1.810601809120957e-11, 1.0059556687933529e-12,
    -2.409992200221039e-14};
/// 2 atanh(s) = 2 s + 2/3 s^3 + s^5 P(s^2), with P fitted on [0, 0.02944].
inline constexpr std::array<double, 8> precise_log{
    0.39999999999999974, 0.2857142857144668,  0.22222222217218018, 0.18181818903897076,
    0.1538455486183784,  0.13336386262319333, 0.1167355852602356,  0.1199856888229398};

// Constants as sums. A short piece times a small integer is exact.

/// Of 15 and 24 bits.
inline constexpr std::array<double, 2> ln2_f32{0.693145751953125, 1.428606765330187e-06};
/// Of 41 and 53 bits.
inline constexpr std::array<double, 2> ln2_f64{0.6931471805601177, -1.7239444525614835e-13};
/// Of 33, 33, 33 and 53 bits.
inline constexpr std::array<double, 4> half_pi{1.5707963267341256, 6.077100506303966e-11,
                                               2.0222662487111665e-21, 8.4784276603689e-32};
/// Of 53 bits each.
inline constexpr std::array<double, 2> two_pi{6.283185307179586, 2.4492935982947064e-16};
/// Of 53 bits each.
inline constexpr std::array<double, 2> two_thirds{0.6666666666666666, 3.700743415417188e-17};
/// The bits of 1 / (2 pi). The binary point follows the first word.
inline constexpr std::array<uint64_t, 20> inverse_turn{
    0x0000000000000000, 0x28be60db9391054a, 0x7f09d5f47d4d3770, 0x36d8a5664f10e410,
    0x7f9458eaf7aef158, 0x6dc91b8e909374b8, 0x01924bba82746487, 0x3f877ac72c4a69cf,
    0xba208d7d4baed121, 0x3a671c09ad17df90, 0x4e64758e60d4ce7d, 0x272117e2ef7e4a0e,
    0xc7fe25fff7816603, 0xfbcbc462d6829b47, 0xdb4d9fb3c9f2c26d, 0xd3d18fd9a797fa8b,
    0x5d49eeb1faf97c5e, 0xcf41ce7de294a4ba, 0x9afed7ec47e35742, 0x1580cc11bf1edaea};

}  // namespace weft::codegen::math::coefficients
