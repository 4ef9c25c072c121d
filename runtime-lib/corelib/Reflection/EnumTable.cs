using System;
using System.Collections.Generic;
using System.Numerics;
using System.Runtime.CompilerServices;

namespace Cilc;

/// <summary>
/// The members of an enum, sorted by unsigned value. All values are held as <c>ulong</c>, so that one copy of this code
/// serves every underlying type. Where members share a value, it picks the name that the framework would.
/// </summary>
internal sealed unsafe class EnumTable
{
    /// <summary>Above this many members, the framework searches by bisection.</summary>
    private const int LinearSearchLimit = 32;

    public readonly ulong[] Values;
    public readonly string[] Names;
    public readonly bool IsFlags;

    /// <summary>Whether each value is its own index.</summary>
    public readonly bool IsDense = true;

    /// <summary>The same table as the framework's <c>EnumInfo</c>, once something has asked for it.</summary>
    public object? Info;

    private EnumTable(TypeRecord* record)
    {
        IsFlags = (record->Flags & RecordFlags.FlagsEnum) != 0;
        Values = new ulong[record->MemberCount];
        Names = new string[record->MemberCount];

        var members = (EnumMember*)record->Members;
        bool isSorted = true;
        for (int i = 0; i < Values.Length; i++)
        {
            Values[i] = members[i].Value;
            Names[i] = Text.Decode(members[i].Name);
            isSorted &= i == 0 || Values[i - 1] <= Values[i];
        }
        // This is the unstable sort under Array.Sort, without its comparers.
        if (!isSorted)
            GenericArraySortHelper<ulong, string>.IntroSort(Values, Names, 2 * (BitOperations.Log2((uint)Values.Length) + 1));
        for (int i = 0; i < Values.Length; i++)
            IsDense &= Values[i] == (ulong)i;
    }

    public static EnumTable Of(RuntimeType type) => TypeCache.Of(type).Enum ??= new EnumTable(NativeType.Of(type).Record);

    public string? NameOf(ulong value)
    {
        int index = IndexOf(value);
        return index >= 0 ? Names[index] : null;
    }

    /// <summary>Negative if no member has the value.</summary>
    private int IndexOf(ulong value)
    {
        if (IsDense)
            return value < (ulong)Values.Length ? (int)value : -1;
        if (Values.Length > LinearSearchLimit)
            return SpanHelpers.BinarySearch(ref Values[0], Values.Length, value);
        for (int i = 0; i < Values.Length; i++)
        {
            if (Values[i] == value)
                return i;
        }
        return -1;
    }

    /// <summary>The members that add up to the value, chosen from the largest down. Null if some bits have no name.</summary>
    public string? FlagNamesOf(ulong value)
    {
        if (value == 0)
            return Values is [0, ..] ? Names[0] : "0";

        string? names = null;
        for (int i = Values.Length - 1; i >= 0 && value != 0; i--)
        {
            ulong flag = Values[i];
            if (flag == 0 || (value & flag) != flag)
                continue;
            value &= ~flag;
            names = names == null ? Names[i] : Names[i] + ", " + names;
        }
        return value == 0 ? names : null;
    }
}
