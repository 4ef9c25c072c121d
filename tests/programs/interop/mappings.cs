// The tables of interop: the exception for each HRESULT, and the type maps that attributes declare.
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using static Check;

[assembly: TypeMap<Shapes>("disc", typeof(Disc))]
[assembly: TypeMap<Shapes>("discs", typeof(List<Disc>[]), typeof(Disc))]
[assembly: TypeMap<Shapes>("open", typeof(Dictionary<,>))]
[assembly: TypeMap<Group<int>>("disc", typeof(Uri))]
[assembly: TypeMap<Twice>("disc", typeof(Disc))]
[assembly: TypeMap<Twice>("disc", typeof(Proxy))]
[assembly: TypeMapAssociation<Shapes>(typeof(Disc), typeof(Proxy))]
[assembly: TypeMapAssociation<Shapes>(typeof(Group<string>), typeof(int))]
[assembly: TypeMapAssociation<Twice>(typeof(Disc), typeof(Proxy))]
[assembly: TypeMapAssociation<Twice>(typeof(Disc), typeof(Disc))]
[assembly: TypeMapAssemblyTarget<Shapes>("mappings")]

class Shapes;
class Twice;
class Group<T>;
class Disc;
class Proxy;

static class Program
{
    static void Codes()
    {
        foreach (uint first in new uint[] { 0x8000_2000, 0x8000_4000, 0x8002_0000, 0x8003_0000, 0x8007_0000, 0x800A_0000, 0x800C_0000, 0x8013_1000 })
        {
            for (uint code = first; code < first + 0x800; code++)
            {
                Exception exception = Marshal.GetExceptionForHR((int)code);
                if (exception is not COMException || exception.HResult != (int)code)
                    Show($"{code:X}", $"{exception.GetType()} {exception.HResult:X} {exception.Message}");
            }
        }
        foreach (uint code in new uint[] { 0x8000_4004, 0x8000_4005, 0x8000_FFFF, 0x8007_0006, 0x8007_1000, 0x8013_0001, 0xC000_0005, 1 })
            Fails($"{code:X}", () => Marshal.ThrowExceptionForHR((int)code));
    }

    static void TypeMaps()
    {
        IReadOnlyDictionary<string, Type> external = TypeMapping.GetOrCreateExternalTypeMapping<Shapes>();
        Show("external", $"{external["disc"]} {external["discs"]} {external["open"]} {external.TryGetValue("Disc", out _)}");
        Show("other group", TypeMapping.GetOrCreateExternalTypeMapping<Group<int>>()["disc"]);
        Fails("empty group", () => _ = TypeMapping.GetOrCreateExternalTypeMapping<Group<long>>()["disc"]);
        Fails("null", () => _ = external[null]);
        Fails("count", () => _ = external.Count);
        Fails("duplicate", () => TypeMapping.GetOrCreateExternalTypeMapping<Twice>());

        IReadOnlyDictionary<Type, Type> proxies = TypeMapping.GetOrCreateProxyTypeMapping<Shapes>();
        Show("proxies", $"{proxies[new Disc().GetType()]} {proxies[typeof(Group<string>)]} {proxies.TryGetValue(typeof(Group<int>), out _)}");
        Fails("null", () => _ = proxies[null]);
        Show("duplicate", TypeMapping.GetOrCreateProxyTypeMapping<Twice>()[typeof(Disc)]);
    }

    static void Main()
    {
        Codes();
        TypeMaps();
    }
}
