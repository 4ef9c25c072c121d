using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;

/// <summary>Types and methods that are put together at random, from parts that mostly fit.</summary>
sealed class RandomModule(Random dice)
{
    static readonly OpCode[] Codes = [.. typeof(OpCodes).GetFields().Select(field => (OpCode)field.GetValue(null)!)];
    static readonly OpCode[] Pushes = [OpCodes.Ldarg_0, OpCodes.Ldloc_0, OpCodes.Ldloc_1, OpCodes.Ldc_I4_1, OpCodes.Ldnull, OpCodes.Dup];

    readonly List<Type> types =
    [
        typeof(int), typeof(long), typeof(double), typeof(object), typeof(string), typeof(void), typeof(Guid), typeof(ValueType), typeof(Enum),
        typeof(MulticastDelegate), typeof(Exception), typeof(IDisposable), typeof(IComparable<>), typeof(List<>), typeof(Nullable<>), typeof(Span<>),
    ];
    readonly List<MethodInfo> methods = [.. typeof(object).GetMethods(), typeof(IDisposable).GetMethods()[0], typeof(Array).GetMethod("Empty")!];
    readonly List<FieldInfo> fields = [typeof(string).GetField("Empty")!, typeof(ValueTuple<int>).GetField("Item1")!];

    public void Build()
    {
        ModuleBuilder module = AssemblyBuilder.DefineDynamicAssembly(new("Random"), AssemblyBuilderAccess.RunAndCollect).DefineDynamicModule("Random");
        List<TypeBuilder> builders = [];
        Repeat(5, () => builders.Add(Declare(module, builders)));
        foreach (TypeBuilder builder in builders)
            Repeat(5, () => AddMember(builder));
        foreach (TypeBuilder builder in builders)
            Inspection.Try(() => Inspection.Inspect(builder.CreateType()));
        Repeat(8, BuildDynamicMethod);
    }

    void Repeat(int most, Action action)
    {
        for (int count = 1 + dice.Next(most); count > 0; count--)
            Inspection.Try(action);
    }

    int Flags(params int[] usual) => dice.Pick(usual) ^ (dice.OneIn(8) ? 1 << dice.Next(16) : 0);

    Type AnyType() => dice.Pick(types) switch
    {
        { IsGenericTypeDefinition: true } open when !dice.OneIn(8) => open.MakeGenericType([.. open.GetGenericArguments().Select(_ => AnyType())]),
        var type when dice.OneIn(6) => dice.Pick<Func<Type>>([type.MakeArrayType, type.MakeByRefType, type.MakePointerType, () => type.MakeArrayType(2)])(),
        var type => type,
    };

    Type[] AnyTypes() => [.. new int[dice.Next(3)].Select(_ => AnyType())];

    TypeBuilder Declare(ModuleBuilder module, List<TypeBuilder> others)
    {
        var flags = (TypeAttributes)Flags(0, 0, 0x80, 0xA0, 0x108, 0x110);
        Type? parent = dice.Pick([null, null, typeof(ValueType), AnyType()]);
        string name = $"T{others.Count}";
        TypeBuilder type = others.Count > 0 && dice.OneIn(4)
            ? dice.Pick(others).DefineNestedType(name, flags | TypeAttributes.NestedPublic, parent)
            : module.DefineType(name, flags, parent, (PackingSize)dice.Pick([0, 0, 1, 3]), dice.Pick([0, 0, 0, 5, int.MaxValue]));
        if (dice.OneIn(3))
            Constrain(type.DefineGenericParameters("T")[0]);
        types.Add(type);
        return type;
    }

    void Constrain(GenericTypeParameterBuilder parameter)
    {
        parameter.SetGenericParameterAttributes((GenericParameterAttributes)Flags(0, 0, 1, 4, 8));
        if (dice.OneIn(4))
            parameter.SetBaseTypeConstraint(AnyType());
        // The framework's own code would loop over a parameter that derives from itself.
        types.Add(parameter);
    }

    void AddMember(TypeBuilder type)
    {
        switch (dice.Next(12))
        {
            case 0:
                type.AddInterfaceImplementation(AnyType());
                break;
            case 1:
                type.SetCustomAttribute(typeof(ObsoleteAttribute).GetConstructors()[dice.Next(3)], [1, 0, .. dice.Noise(8)]);
                break;
            case 2:
                type.DefineMethodOverride(methods[^1], dice.Pick(methods));
                break;
            case 3:
                type.DefineProperty("P", default, AnyType(), AnyTypes()).SetGetMethod((MethodBuilder)methods[^1]);
                break;
            case < 7:
                FieldBuilder field = type.DefineField($"f{fields.Count}", AnyType(), (FieldAttributes)Flags(0x6, 0x16, 0x56));
                fields.Add(field);
                field.SetOffset(dice.Pick([0, 1, 8, 1 << 27]));
                break;
            default:
                MethodBuilder method = type.DefineMethod(dice.Pick(["M", "Dispose", "ToString"]), (MethodAttributes)Flags(0x6, 0x16, 0x16, 0x46));
                if (dice.OneIn(6))
                    Constrain(method.DefineGenericParameters("U")[0]);
                method.SetSignature(dice.OneIn(2) ? null : AnyType(), null, null, AnyTypes(), null, null);
                methods.Add(method);
                Fill(method.GetILGenerator());
                break;
        }
    }

    void BuildDynamicMethod()
    {
        types.RemoveAll(type => type.Assembly.IsDynamic);
        var method = new DynamicMethod("D", null, [typeof(object)], restrictedSkipVisibility: true);
        if (dice.OneIn(2))
        {
            Fill(method.GetILGenerator());
        }
        else
        {
            DynamicILInfo scope = method.GetDynamicILInfo();
            int token = dice.Pick([scope.GetTokenFor(AnyType().TypeHandle), scope.GetTokenFor("text"), scope.GetTokenFor(dice.Noise(5))]);
            scope.SetCode([.. dice.Noise(4), (byte)dice.Pick(Codes).Value, .. BitConverter.GetBytes(token + dice.Next(-1, 2)), .. dice.Noise(4), 0x2A], dice.Next(9));
            scope.SetLocalSignature([7, .. dice.Pick([[0], dice.Noise(12)])]);
            scope.SetExceptions(dice.OneIn(2) ? [] : [dice.Pick<byte>([1, 0x41]), 16, 0, 0, .. dice.Noise(30)]);
        }
        Inspection.Compile(() => method.CreateDelegate<Action<object>>());
    }

    void Fill(ILGenerator il)
    {
        LocalBuilder[] locals = [il.DeclareLocal(dice.Pick(types[..5])), il.DeclareLocal(dice.OneIn(2) ? typeof(int) : AnyType(), dice.OneIn(8))];
        Label start = il.DefineLabel(), end = il.DefineLabel();
        il.MarkLabel(start);
        bool catches = dice.OneIn(5);
        if (catches)
            il.BeginExceptionBlock();
        Repeat(2, () =>
        {
            // The operands are as many as the instruction takes, but of any type.
            OpCode code = dice.Pick(Codes);
            string pops = code.StackBehaviourPop.ToString();
            for (int count = pops == "Pop0" ? 0 : pops == "Varpop" ? dice.Next(3) : pops.Count('_') + 1; count > 0; count--)
                il.Emit(dice.Pick(Pushes));
            Emit(il, code, dice.Pick(locals), dice.Pick([start, end]));
            if (code.StackBehaviourPush != StackBehaviour.Push0 && (code.StackBehaviourPush != StackBehaviour.Varpush || dice.OneIn(2)))
                il.Emit(dice.Pick([OpCodes.Pop, OpCodes.Stloc_0, OpCodes.Stloc_1]));
        });
        if (catches)
        {
            dice.Pick<Action>([() => il.BeginCatchBlock(AnyType()), il.BeginFinallyBlock, il.BeginFaultBlock])();
            il.EndExceptionBlock();
        }
        il.MarkLabel(end);
        il.Emit(OpCodes.Ldnull);
        il.Emit(OpCodes.Throw);
    }

    void Emit(ILGenerator il, OpCode code, LocalBuilder local, Label label)
    {
        switch (code.OperandType)
        {
            case OperandType.InlineBrTarget or OperandType.ShortInlineBrTarget: il.Emit(code, label); break;
            case OperandType.InlineSwitch: il.Emit(code, [label, label]); break;
            case OperandType.InlineField: il.Emit(code, dice.Pick(fields)); break;
            case OperandType.InlineMethod: il.Emit(code, dice.Pick(methods)); break;
            case OperandType.InlineType or OperandType.InlineTok: il.Emit(code, AnyType()); break;
            case OperandType.InlineSig: il.EmitCalli(code, CallingConventions.Standard, AnyType(), AnyTypes(), null); break;
            case OperandType.InlineString: il.Emit(code, "text"); break;
            case OperandType.InlineVar: il.Emit(code, (short)local.LocalIndex); break;
            case OperandType.ShortInlineVar or OperandType.ShortInlineI: il.Emit(code, (byte)local.LocalIndex); break;
            case OperandType.InlineI or OperandType.ShortInlineR: il.Emit(code, dice.Next()); break;
            case OperandType.InlineI8 or OperandType.InlineR: il.Emit(code, dice.NextInt64()); break;
            default: il.Emit(code); break;
        }
    }
}
