using System;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Runtime.Loader;

static class DamagedAssembly
{
    const int FirstBody = 0x250;
    const int TypeDefinitions = 0x02000000;

    public static void Load(Random dice, byte[] seed)
    {
        var context = new AssemblyLoadContext(null, isCollectible: true);
        try
        {
            Inspect(context.LoadFromStream(new MemoryStream(Damaged(dice, seed))));
        }
        finally
        {
            context.Unload();
        }
    }

    /// <summary>Most changes to the tables fail the checks of loading, so a case damages one part, and little of that.</summary>
    static byte[] Damaged(Random dice, byte[] seed)
    {
        byte[] image = [.. seed];
        int metadata = image.AsSpan().IndexOf("BSJB"u8), names = metadata + image.AsSpan(metadata).IndexOf("<Module>"u8);
        (int start, int end, int most) = dice.Pick([(0, FirstBody, 2), (FirstBody, metadata, 60), (metadata, names, 3), (metadata, names, 3), (names, image.Length, 20)]);
        for (int count = 1 + dice.Next(most); count > 0; count--)
        {
            ref byte victim = ref image[dice.Next(start, end)];
            victim = (byte)dice.Pick([victim + 1, victim - 1, victim ^ 1 << dice.Next(8), 0, 255, dice.Next(256), seed[dice.Next(start, end)]]);
        }
        return image;
    }

    static void Inspect(Assembly assembly)
    {
        Inspection.Try(() => _ = (assembly.GetName(), assembly.GetReferencedAssemblies(), assembly.EntryPoint, assembly.CustomAttributes.Count()));
        Inspection.Try(() => _ = (assembly.GetManifestResourceNames(), assembly.GetForwardedTypes(), assembly.ManifestModule.GetMethods()));
        Inspection.Try(() => assembly.GetTypes());
        for (int row = 2; row < 100; row++)
            Inspection.Try(() => Inspection.Inspect(assembly.ManifestModule.ResolveType(TypeDefinitions + row)));
    }
}
