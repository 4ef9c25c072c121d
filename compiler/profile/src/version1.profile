cilc-profile 1
program 0123456789abcdef
function 0000000000000abc Shapes.Sum(Shape[], int)~90af
counts 1 1000 1
call 1000
target 900 Square.Area()~5b1c
target 100 Ellipse.Área()~77e0
call 0
function 0000000000000def Square.Area()~5b1c
counts 900
end 1690f0fcffae7dc3
