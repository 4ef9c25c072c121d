using System;
using System.Buffers.Text;

namespace Cilc.Shortcuts;

/// <summary>The digits of formats such as <c>F2</c>, for which the framework always uses integers of any size.</summary>
internal static class FixedPoint
{
    private static ReadOnlySpan<uint> PowersOfTen => [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000];

    /// <summary>Writes the significant digits of <c>mantissa * 2^exponent</c>, and gives their number.</summary>
    [Shortcut("System.Number")]
    private static uint Dragon4(
        ulong mantissa, int exponent, uint highestBit, bool hasUnequalMargins, int places, bool countsSignificant, Span<byte> digits, out int firstDigitsPower)
    {
        ulong units = countsSignificant ? 0 : InUnitsOfLastPlace(mantissa, exponent, places);
        int count = FormattingHelpers.CountDigits(units);
        if (units == 0 || count >= digits.Length)
            return Number.Dragon4(mantissa, exponent, highestBit, hasUnequalMargins, places, countsSignificant, digits, out firstDigitsPower);
        firstDigitsPower = count - 1 - places;
        for (int i = count - 1; i >= 0; i--, units /= 10)
            digits[i] = (byte)('0' + units % 10);
        while (digits[count - 1] == '0')
            count--;
        return (uint)count;
    }

    /// <summary>The rounded number. Zero leaves to the framework what is too large, less than a unit, or halfway between two.</summary>
    private static ulong InUnitsOfLastPlace(ulong mantissa, int exponent, int places)
    {
        if ((uint)places >= (uint)PowersOfTen.Length || exponent is >= 0 or <= -128)
            return 0;
        UInt128 scaled = Math.BigMul(mantissa, (ulong)PowersOfTen[places]);
        UInt128 whole = scaled >> -exponent, fraction = scaled << (128 + exponent), half = UInt128.One << 127;
        if (whole == 0 || whole > long.MaxValue || fraction == half)
            return 0;
        return (ulong)whole + (ulong)(fraction >> 127);
    }
}
