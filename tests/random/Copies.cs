// Runs each random method as a DynamicMethod with the same IL.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;

static class Copies
{
    const byte TwoBytePrefix = 0xFE, FatClauses = 0x41;

    static readonly Dictionary<short, OpCode> Codes = typeof(OpCodes).GetFields().Select(field => (OpCode)field.GetValue(null)).ToDictionary(code => code.Value);
    static readonly Dictionary<int, Action> Made = [];

    public static void Run(int number)
    {
        if (!Made.TryGetValue(number, out Action action))
        {
            MethodInfo method = typeof(Program).GetMethod($"M{number}", BindingFlags.Static | BindingFlags.NonPublic);
            Made[number] = action = (Copy(method) ?? method).CreateDelegate<Action>();
        }
        action();
    }

    // A DynamicMethod's signatures cannot be given function pointers.
    static MethodInfo Copy(MethodInfo method)
    {
        MethodBody body = method.GetMethodBody();
        var copy = new DynamicMethod(method.Name, null, null, typeof(Program), skipVisibility: true) { InitLocals = body.InitLocals };
        DynamicILInfo scope = copy.GetDynamicILInfo();
        byte[] code = body.GetILAsByteArray();
        if (body.LocalVariables.Any(local => local.LocalType.IsFunctionPointer) || !MoveTokens(code, method.Module, scope))
            return null;
        SignatureHelper locals = SignatureHelper.GetLocalVarSigHelper();
        foreach (LocalVariableInfo local in body.LocalVariables)
            locals.AddArgument(local.LocalType, local.IsPinned);
        scope.SetLocalSignature(locals.GetSignature());
        scope.SetCode(code, body.MaxStackSize);
        if (body.ExceptionHandlingClauses.Count > 0)
            scope.SetExceptions(Clauses(body.ExceptionHandlingClauses, scope));
        return copy;
    }

    static bool MoveTokens(byte[] code, Module module, DynamicILInfo scope)
    {
        for (int at = 0; at < code.Length;)
        {
            OpCode opcode = Codes[code[at] == TwoBytePrefix ? (short)(TwoBytePrefix << 8 | code[at + 1]) : code[at]];
            Span<byte> operand = code.AsSpan(at += opcode.Size);
            if (opcode.OperandType == OperandType.InlineSig)
                return false;
            if (opcode.OperandType == OperandType.InlineString)
                BitConverter.TryWriteBytes(operand, scope.GetTokenFor(module.ResolveString(BitConverter.ToInt32(operand))));
            if (opcode.OperandType is OperandType.InlineField or OperandType.InlineMethod or OperandType.InlineType or OperandType.InlineTok)
                BitConverter.TryWriteBytes(operand, TokenFor(module.ResolveMember(BitConverter.ToInt32(operand)), scope));
            at += opcode.OperandType switch
            {
                OperandType.InlineNone => 0,
                OperandType.ShortInlineBrTarget or OperandType.ShortInlineI or OperandType.ShortInlineVar => 1,
                OperandType.InlineVar => 2,
                OperandType.InlineI8 or OperandType.InlineR => 8,
                OperandType.InlineSwitch => 4 + 4 * BitConverter.ToInt32(operand),
                _ => 4,
            };
        }
        return true;
    }

    static int TokenFor(MemberInfo member, DynamicILInfo scope) => member switch
    {
        FieldInfo field => scope.GetTokenFor(field.FieldHandle, field.DeclaringType.TypeHandle),
        MethodBase method => scope.GetTokenFor(method.MethodHandle, method.DeclaringType.TypeHandle),
        _ => scope.GetTokenFor(((Type)member).TypeHandle),
    };

    static byte[] Clauses(IList<ExceptionHandlingClause> clauses, DynamicILInfo scope)
    {
        var bytes = new MemoryStream();
        var writer = new BinaryWriter(bytes);
        writer.Write((4 + 24 * clauses.Count) << 8 | FatClauses);
        foreach (ExceptionHandlingClause clause in clauses)
        {
            int last = clause.Flags switch
            {
                ExceptionHandlingClauseOptions.Clause => TokenFor(clause.CatchType, scope),
                ExceptionHandlingClauseOptions.Filter => clause.FilterOffset,
                _ => 0,
            };
            foreach (int word in new[] { (int)clause.Flags, clause.TryOffset, clause.TryLength, clause.HandlerOffset, clause.HandlerLength, last })
                writer.Write(word);
        }
        return bytes.ToArray();
    }
}
