# TeX, with a style of the user's in ~/texmf.

tex_home() {
    require pdflatex
    home_file texmf/tex/latex/oldstyle/oldstyle.sty '\ProvidesPackage{oldstyle}' '\typeout{oldstyle works}'
    dotfile .latexmkrc '$pdf_mode = 1;' "\$ENV{'UPLOAD_TOKEN'} = '$(secret latexmk)';"
    user_file "$PROJECT/paper.tex" '\documentclass{article}' '\usepackage{oldstyle}' '\begin{document}Text\end{document}'
}
