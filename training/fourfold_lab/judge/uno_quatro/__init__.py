"""What judging needs to know about UNO Quatro."""
