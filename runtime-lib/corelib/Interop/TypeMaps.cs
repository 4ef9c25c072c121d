using System;
using System.Collections.Generic;
using System.Diagnostics.CodeAnalysis;
using System.IO;
using System.Reflection;
using System.Runtime.InteropServices;
using Cilc.Marshalling;

namespace Cilc;

/// <summary>The dictionaries of <see cref="TypeMapping"/>, whose entries the compiler finds: see <c>type_maps.rs</c>.</summary>
internal static class TypeMaps
{
    private const string MappingClass = "System.Runtime.InteropServices.TypeMapping";

    [Replace(MappingClass)]
    private static IReadOnlyDictionary<string, Type> GetOrCreateExternalTypeMapping<TGroup>()
    {
        RequireEntryAssembly();
        var map = new ExternalTypeMap();
        Generated.AddExternalTypes<TGroup>(map);
        return map;
    }

    [Replace(MappingClass)]
    private static IReadOnlyDictionary<Type, Type> GetOrCreateProxyTypeMapping<TGroup>()
    {
        RequireEntryAssembly();
        var map = new ProxyTypeMap();
        Generated.AddProxyTypes<TGroup>(map);
        return map;
    }

    private static void RequireEntryAssembly()
    {
        if (Assembly.GetEntryAssembly() is null)
            throw new InvalidOperationException(SR.InvalidOperation_TypeMapMissingEntryAssembly);
    }
}

/// <summary>A type, or why it does not load. That is reported only to whoever looks it up.</summary>
internal readonly struct MappedType(Type? type, string? problem = null, bool lacksAssembly = false)
{
    public Type Load() => type ?? throw (lacksAssembly ? new FileNotFoundException(problem) : new TypeLoadException(problem));
}

internal sealed class ExternalTypeMap : TypeMapLazyDictionary.LazyTypeLoadDictionary<string>
{
    private readonly Dictionary<string, MappedType> entries = new();

    public void Add(string name, Type type) => entries.Add(name, new(type));

    public void AddBroken(string name, string problem, bool lacksAssembly) => entries.Add(name, new(null, problem, lacksAssembly));

    protected override bool TryGetOrLoadType(string key, [NotNullWhen(true)] out Type? type) =>
        (type = entries.TryGetValue(key, out MappedType entry) ? entry.Load() : null) is not null;
}

/// <summary>Of two entries for one type, the first counts.</summary>
internal sealed class ProxyTypeMap : TypeMapLazyDictionary.LazyTypeLoadDictionary<Type>
{
    private readonly Dictionary<Type, MappedType> entries = new();

    public void Add(Type source, Type proxy) => entries.TryAdd(source, new(proxy));

    public void AddBroken(Type source, string problem, bool lacksAssembly) => entries.TryAdd(source, new(null, problem, lacksAssembly));

    protected override bool TryGetOrLoadType(Type key, [NotNullWhen(true)] out Type? type)
    {
        if (key is not RuntimeType)
            throw new ArgumentException(SR.Argument_MustBeRuntimeType, nameof(key));
        return (type = entries.TryGetValue(key, out MappedType entry) ? entry.Load() : null) is not null;
    }
}
