namespace Cilc.Marshalling;

/// <summary>What the compiler works out from a type's fields, a delegate's signature or an assembly's attributes.</summary>
internal static unsafe class Generated
{
    /// <summary>Whether the type declares a sequential or explicit layout.</summary>
    public static extern bool HasLayout<T>();

    /// <summary>Negative if the type has no native form.</summary>
    public static extern int NativeSize<T>();

    /// <summary>Negative if the type has no native form, or shows no such field.</summary>
    public static extern int NativeOffset<T>(string field);

    /// <summary>An instance made by the parameterless constructor, which need not be public.</summary>
    public static extern T Construct<T>();

    // In these, `fields` is the start of a struct, or the data of an object.
    public static extern void FieldsToNative<T>(ref byte fields, ref Transfer transfer);

    public static extern void FieldsToManaged<T>(ref byte fields, ref Transfer transfer);

    public static extern void FreeFields<T>(ref Transfer transfer);

    /// <summary>The code that a <see cref="Thunks">thunk</see> jumps to, to call a delegate of this type.</summary>
    public static extern nint DelegateEntry<T>();

    /// <summary>
    /// The code of a delegate of this type that stands for a native function. Throws if its signature cannot be marshalled.
    /// </summary>
    public static extern nint NativeInvoker<T>();

    /// <summary>
    /// For each type with a layout that the program could ask about, its handle and then a function that makes its
    /// <see cref="Structure"/>. A zero ends the table. Using this is what makes the compiler generate them.
    /// </summary>
    public static extern nint* StructureTable();

    /// <summary>The same for delegate types and <see cref="Callback"/>.</summary>
    public static extern nint* CallbackTable();

    // These call the map's Add or AddBroken for each entry that the program declares for the group.
    public static extern void AddExternalTypes<TGroup>(ExternalTypeMap map);

    public static extern void AddProxyTypes<TGroup>(ProxyTypeMap map);
}
