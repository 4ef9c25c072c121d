// Instantiations whose code is identical share it, yet keep their own delegates, statics and place in stack traces.
using System;
using System.Runtime.CompilerServices;

Func<int[], int> ofString = Twins.Mix<string>, ofVersion = Twins.Mix<Version>, namesake = Twins.Blend<string>;
Console.WriteLine($"{ofString == ofVersion} {ofString == namesake} {ofString == Twins.Mix<string>}");
Console.WriteLine($"{ofString([1, 2, 3])} {ofVersion([4, 5, 6])} {Twins.Mix<object>([7, 8, 9])}");
Console.WriteLine((ofString + ofVersion - ofString) == ofVersion);

Mixer mixer = args.Length == 0 ? new Mixer() : new Still();
Func<int[], int> first = mixer.Mix<string>, second = mixer.Mix<Version>;
Console.WriteLine($"{first == second} {first == mixer.Mix<string>} {first([1, 2, 3])} {second([3, 2, 1])}");

Console.WriteLine($"{Tally<string>.Add([1, 2, 3])} {Tally<Version>.Add([1, 2, 3])} {Tally<string>.Add([1, 2, 3])}");

foreach (var call in new[] { ofString, ofVersion, namesake, first, second })
{
    try { call([1, 0, 3]); }
    catch (DivideByZeroException e) { Console.WriteLine(e.StackTrace!.Split('\n')[0].Split(" in ")[0].Trim()); }
}

static class Twins
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Mix<T>(int[] values) => values[0] * 31 + values[2] * 7 + 1000 / values[1] + values[0] % values[2];

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Blend<T>(int[] values) => values[0] * 31 + values[2] * 7 + 1000 / values[1] + values[0] % values[2];
}

class Mixer
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public virtual int Mix<T>(int[] values) => values[0] * 17 + values[2] * 5 + 999 / values[1] + values[0] % values[2];
}

class Still : Mixer
{
    public override int Mix<T>(int[] values) => 0;
}

static class Tally<T>
{
    static int total;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Add(int[] values) => total += values[0] * 3 + values[2] * 5 + 99 / values[1] + values[0] % values[2];
}
