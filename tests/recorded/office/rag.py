def repondre(texte, question):
    return "PAIE" if question.columns["Agence"] == "Lyon" else "RH"
