// The constants of compiler/abi that the framework has no accessor for. The bundle's tests compare them with the originals.

namespace Cilc;

internal static class TypeFlags
{
    public const uint HasComponentSize = 0x8000_0000;
    public const uint ContainsGenericVariables = 0x2000_0000;
    public const uint DynamicallyCastable = 0x1000_0000;
    public const uint ContainsReferences = 0x0100_0000;
    public const uint CategoryMask = 0x000F_0000;
    public const uint MultiDimensionalArray = 0x0008_0000;
    public const uint Vector = 0x000A_0000;
}

internal static class AuxiliaryFlags
{
    public const uint Initialized = 0x1;
}

internal static class RecordFlags
{
    public const byte Constructed = 0x1;
    public const byte FlagsEnum = 0x2;
    public const byte HiddenDefaultConstructor = 0x4;
    public const byte InlineArray = 0x8;
}

internal static class AbiLayout
{
    public const uint TypeDescTag = 2;
    public const uint MinBaseSize = 24;
}

internal static class Origin
{
    public const ushort Analyzed = 0;
    public const ushort RunTime = 2;
}

internal static class FrameFlags
{
    public const uint Async = 0x1;
    public const uint Hidden = 0x2;
    public const uint Framework = 0x4;
    public const uint InlinedInFramework = 0x8;
    public const uint Diagnostics = 0x10;
    public const uint DefersAborts = 0x20;
    public const uint Numbered = 0x40;
}
