using System.Runtime.CompilerServices;
using System.Runtime.Intrinsics.X86;

namespace Cilc;

// The instruction sets that a program uses if the processor has them, whatever it was compiled for.
internal static partial class Helpers
{
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static bool HasAes() => (Processor.Features & 1 << 25) != 0;

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static bool HasCarrylessMultiply() => (Processor.Features & 1 << 1) != 0;

    private static class Processor
    {
        public static readonly int Features = X86Base.CpuId(1, 0).Ecx;
    }
}
